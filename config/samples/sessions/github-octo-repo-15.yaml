# yaml-language-server: $schema=../../../api/schema/session.schema.json
# An agent for one issue, in a worktree of its own. The issue's comments reach it.
apiVersion: the-loop/v1
kind: Session
metadata:
  name: github-octo-repo-15
  labels:
    team: web
spec:
  workItem: github:octo/repo#15
  prompt: |
    Fix the flaky login test.
    Open a pull request that closes #15.
  idleTimeout: 30m
