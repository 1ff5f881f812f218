package notify

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"the-loop/config"
	"the-loop/internal/harness"
	"the-loop/internal/home"
)

// sendTimeout bounds one attempt.
const sendTimeout = 20 * time.Second

// targetID names a target wherever it stands in the config. It is a hash, since a URL is a secret.
type targetID string

func idOf(target config.Notification) targetID {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", target.URL, target.Command))
	return targetID(fmt.Sprintf("%x", sum[:8]))
}

// answerError is a status other than 2xx. It leaves out the body, which may repeat the URL.
type answerError struct {
	code       int
	retryAfter time.Duration
}

func (e answerError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))
}

// final reports whether the same request would be refused again.
func (e answerError) final() bool {
	return e.code < 500 && e.code != http.StatusRequestTimeout && e.code != http.StatusTooManyRequests
}

func send(ctx context.Context, target config.Notification, m Message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if target.URL == "" {
		return run(ctx, target.Command, m, body)
	}
	err = post(ctx, target.URL, body)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

func post(ctx context.Context, to string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	// ntfy would show the JSON itself. These have it show two fields; other servers ignore them.
	request.Header.Set("X-Template", "yes")
	request.Header.Set("X-Title", "{{.title}}")
	request.Header.Set("X-Message", "{{.message}}")
	// A redirect may turn the POST into a GET, whose 200 would pass for a delivery.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	return answerError{code: response.StatusCode, retryAfter: retryAfter(response.Header.Get("Retry-After"))}
}

func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(header, 10, 16) // Zero if it is absent, and 18 hours at most.
	return time.Duration(seconds) * time.Second
}

func run(ctx context.Context, command []string, m Message, body []byte) error {
	program, err := home.Expand(command[0])
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, command[1:]...)
	for key, value := range harness.Environ(os.Environ()) { // As for an agent: no webhook secret, and nothing of systemd's.
		cmd.Env = append(cmd.Env, key+"="+value)
	}
	cmd.Env = append(cmd.Env,
		"THE_LOOP_NOTIFY_KIND="+string(m.Kind), "THE_LOOP_NOTIFY_SESSION="+string(m.Session),
		"THE_LOOP_NOTIFY_TITLE="+m.Title, "THE_LOOP_NOTIFY_MESSAGE="+m.Message)
	var stderr head
	cmd.Stdin, cmd.Stderr = bytes.NewReader(append(body, '\n')), &stderr
	// A group of its own, so that a timeout also ends what a script started.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	switch err := cmd.Run(); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // It succeeded, and left a child running.
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s did not finish in %s", program, sendTimeout)
	case len(stderr) > 0:
		return fmt.Errorf("%s: %w: %q", program, err, bytes.TrimSpace(stderr))
	default:
		return fmt.Errorf("%s: %w", program, err)
	}
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 300-len(*h))]...)
	return len(p), nil
}
