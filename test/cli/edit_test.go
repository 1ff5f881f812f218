package cli_test

import (
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/test/rig"
)

func TestOnATerminalAnInvalidEditIsOpenedAgainAsItWasLeft(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Declare("fix", v1.SessionSpec{Prompt: "first"})
	// The first run makes a slip, and the second mends it.
	r.Env["EDITOR"] = r.Path("editor")
	r.Write(r.Path("editor"), "#!/bin/sh\ntext=$(sed 's/\"prompt\":\"first/\"promt\":\"second/; t; s/promt/prompt/' \"$1\")\necho \"$text\" > \"$1\"\n")
	term := onTerminal(r, r.Command("sessions", "edit", "fix"))
	term.expect(`did you mean prompt\?\s+Edit it again`)
	term.press("\n")
	term.expectExit(0)
	if record, err := r.Store.Get("fix"); err != nil || record.Spec.Spec.Prompt != "second" {
		t.Errorf("the prompt is %q: %v", record.Spec.Spec.Prompt, err)
	}
}
