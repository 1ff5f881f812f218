package critic

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"the-loop/config"
	"the-loop/internal/harness/gemini"
)

// dialect is how one agent is run headless.
type dialect struct {
	// call returns the arguments and the standard input.
	call func(req Request, env map[string]string) (args []string, input string)
	read func(stdout, stderr []byte) answer
}

// answer is an agent's review, or its own words for why there is none.
type answer struct{ review, failure string }

func dialectOf(kind config.HarnessKind) (dialect, bool) {
	d, known := map[config.HarnessKind]dialect{
		config.KindClaude: {callClaude, readResult},
		config.KindCodex:  {callCodex, readCodex},
		config.KindGemini: {callGemini, readGemini},
		config.KindCursor: {callCursor, readResult},
	}[kind]
	return d, known
}

// args returns the harness's arguments with the critic's model in place of theirs: not every agent lets the last one win.
func (req Request) args() (args []string) {
	if req.Model == "" {
		return slices.Clone(req.Harness.Args)
	}
	for rest := req.Harness.Args; len(rest) > 0; rest = rest[1:] {
		switch flag, _, joined := strings.Cut(rest[0], "="); {
		case flag != "--model" && flag != "-m":
			args = append(args, rest[0])
		case !joined && len(rest) > 1:
			rest = rest[1:]
		}
	}
	return append(args, "--model", req.Model)
}

// Headless, Claude Code asks for no trust, and would run the hooks of the folder under review.
func callClaude(req Request, _ map[string]string) ([]string, string) {
	return append([]string{"-p", "--output-format", "json", "--no-session-persistence", "--setting-sources", "user"}, req.args()...), req.Prompt
}

// The harness's arguments are those of the interactive program, which takes some that exec does not.
func callCodex(req Request, _ map[string]string) ([]string, string) {
	return append(req.args(), "exec", "--json", "--ephemeral", "--skip-git-repo-check", "-"), req.Prompt
}

// Gemini CLI refuses a folder that it has not seen. --skip-trust lets it run without loading that folder's settings.
func callGemini(req Request, env map[string]string) ([]string, string) {
	args := append(req.args(), "--output-format", "json")
	if !gemini.Distrusted(env, req.Workdir) {
		args = append(args, "--skip-trust")
	}
	return args, req.Prompt
}

func callCursor(req Request, _ map[string]string) ([]string, string) {
	// Linux refuses an argument of 128 KiB.
	const longestArgument = 100 << 10
	prompt, rest := req.Prompt, append([]string{"--output-format", "json"}, req.args()...)
	if len(prompt) > longestArgument || strings.ContainsRune(prompt, 0) {
		return append([]string{"-p"}, rest...), prompt
	}
	// The prompt is a bare argument, so a space keeps it from being an option, or a command such as logout.
	if strings.HasPrefix(prompt, "-") || strings.Trim(prompt, "abcdefghijklmnopqrstuvwxyz-") == "" {
		prompt = " " + prompt
	}
	return append([]string{"-p", prompt}, rest...), ""
}

// values returns the JSON values that start a line of the output. A wrapper may print around them.
func values[T any](output []byte) (all []T) {
	for len(output) > 0 {
		if output[0] == '{' || output[0] == '[' {
			var raw json.RawMessage
			if decoder := json.NewDecoder(bytes.NewReader(output)); decoder.Decode(&raw) == nil {
				// With its verbose setting, Claude Code prints a list.
				list := make([]T, 1)
				if json.Unmarshal(raw, &list[0]) != nil {
					_ = json.Unmarshal(raw, &list) // An entry of another shape is left zero.
				}
				all, output = append(all, list...), output[decoder.InputOffset():]
			}
		}
		_, output, _ = bytes.Cut(output, []byte("\n"))
	}
	return all
}

// readResult reads the object that both Claude Code and cursor-agent end with.
func readResult(stdout, _ []byte) (said answer) {
	for _, value := range values[struct {
		Result  string `json:"result"`
		Subtype string `json:"subtype"`
		Failed  bool   `json:"is_error"`
	}](stdout) {
		if value.Failed {
			said = answer{failure: cmp.Or(value.Result, value.Subtype, "it reported an error")}
		} else if value.Result != "" {
			said = answer{review: value.Result}
		}
	}
	return said
}

type failure struct {
	Message string `json:"message"`
}

func readCodex(stdout, _ []byte) (said answer) {
	for _, event := range values[struct {
		Type  string                      `json:"type"`
		Item  struct{ Type, Text string } `json:"item"`
		Error failure                     `json:"error"`
	}](stdout) {
		if event.Type == "turn.failed" {
			said.failure = event.Error.Message
		} else if event.Type == "item.completed" && event.Item.Type == "agent_message" {
			said.review = event.Item.Text
		}
	}
	return said
}

func readGemini(stdout, stderr []byte) (said answer) {
	type output struct {
		Response string  `json:"response"`
		Error    failure `json:"error"`
	}
	printed := values[output](stdout)
	if len(printed) == 0 {
		printed = values[output](stderr)
	}
	for _, value := range printed {
		said = answer{review: cmp.Or(value.Response, said.review), failure: cmp.Or(value.Error.Message, said.failure)}
	}
	return said
}
