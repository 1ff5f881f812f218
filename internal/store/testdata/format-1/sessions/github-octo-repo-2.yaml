# yaml-language-server: $schema=../session.schema.json
apiVersion: the-loop/v1
kind: Session
metadata:
  name: github-octo-repo-2
spec:
  state: Closed
  workItem: github:octo/repo#2
  harness: stand-in
  idleTimeout: 30m
