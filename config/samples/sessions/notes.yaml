# yaml-language-server: $schema=../../../api/schema/session.schema.json
# An agent in a folder of yours, with no work item. It sleeps until you send to it or attach.
apiVersion: the-loop/v1
kind: Session
metadata:
  name: notes
spec:
  workdir: ~/notes
  start: OnDemand
  idleTimeout: 10m
  args: [--model, sonnet]
  env:
    TZ: Europe/Berlin
