# yaml-language-server: $schema=../../../api/schema/session.schema.json
# Any terminal program can be a session. The repl harness is defined in ../config.yaml.
# Attach to use it: a prompt arrives as quoted text under a header, which Python does not run.
apiVersion: the-loop/v1
kind: Session
metadata:
  name: python
spec:
  workdir: "~"
  harness: repl
  state: Suspended
