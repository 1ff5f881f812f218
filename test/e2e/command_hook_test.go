package e2e

import (
	"os"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/test/agentrig"
	"the-loop/test/rig"
)

// reportingProgram has no prompt to match: all that is known of it comes through the hook.
const reportingProgram = `#!/bin/sh
loop=$1; shift
echo "started: $*" >> heard
"$loop" hook conversation its-own-id
"$loop" hook idle
while read -r line; do
	case $line in
	*"[the-loop "*) "$loop" hook busy; "$loop" hook received "$line" ;;
	*"(end of request)"*) "$loop" hook idle ;;
	"> ask") "$loop" hook needs-input pick a branch; until [ -e answered ]; do sleep 0.05; done ;;
	*) echo "$line" >> heard ;;
	esac
done
`

func TestACommandHarnessReportsThroughTheHookAndResumesByItsOwnID(t *testing.T) {
	t.Parallel()
	r := agentrig.New(t, config.KindCommand)
	r.Write(r.Path("program"), reportingProgram)
	r.Harness(func(h *config.Harness) {
		*h = config.Harness{Kind: config.KindCommand, Command: []string{r.Path("program"), rig.Binary(t)}, ResumeArgs: []string{"--resume", "{conversation}"}}
	})
	r.Start()
	r.Declare("work", v1.SessionSpec{Prompt: "ask"})
	r.Await("work", "needs input, and has confirmed the task", func(s v1.SessionStatus) bool {
		return s.Phase == v1.PhaseNeedsInput && strings.Contains(s.Reason, "pick a branch") && s.QueueDepth == 0
	})
	r.Write(r.Path("answered"), "")
	r.AwaitPhase("work", v1.PhaseIdle)
	r.AwaitSuccessor("work", r.KillAgent("work"))
	r.Send("work", "after the kill")
	r.Eventually("it has resumed and heard the rest once", func() bool {
		heard, _ := os.ReadFile(r.Path("heard"))
		return string(heard) == "started: \nstarted: --resume its-own-id\n> after the kill\n"
	})
}

func TestTheHookNeverFailsOrSpeaksToItsAgent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, log := range []string{"", r.Path("log"), r.Path("missing", "log")} {
		r.Env["THE_LOOP_HOOK_LOG"] = log
		for _, args := range [][]string{{"hook"}, {"hook", "idle"}, {"hook", "--nonsense"}} {
			if result := r.Try(args...); result.Code != 0 || result.Stdout != "" {
				t.Errorf("%q with the log %q: %+v", args, log, result)
			}
		}
	}
}
