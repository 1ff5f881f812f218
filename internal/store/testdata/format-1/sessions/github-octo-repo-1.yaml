# yaml-language-server: $schema=../session.schema.json
apiVersion: the-loop/v1
kind: Session
metadata:
  name: github-octo-repo-1
spec:
  state: Suspended
  workItem: github:octo/repo#1
  harness: stand-in
  idleTimeout: 30m
