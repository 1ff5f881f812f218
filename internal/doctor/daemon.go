package doctor

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"the-loop/internal/store"
)

func checkDaemon(ifStopped Level) Check {
	return func(ctx context.Context, p Patient) []Finding {
		if p.Store == nil {
			return nil
		}
		if !p.Store.DaemonRunning() {
			return []Finding{{ifStopped, "daemon", "not running, so nothing starts and nothing is delivered", "the-loop run"}}
		}
		running := fmt.Sprintf("running as process %d", p.Store.DaemonPID())
		if p.Mode != store.ModeRun {
			running += fmt.Sprintf(" (%s)", p.Mode)
		}
		if p.Config == nil || strings.HasSuffix(p.Config.Metrics.Listen, ":0") {
			return []Finding{ok("daemon", "%s; its health was not asked, since its address is not known", running)}
		}
		for _, path := range []string{"/healthz", "/readyz"} {
			if err := probe(ctx, p.Config.Metrics.Listen, path); err != nil {
				return []Finding{{Fail, "daemon", fmt.Sprintf("%s, but %s fails: %v", running, path, err),
					"read its log; if this lasts, or metrics.listen has changed, restart it, which leaves the agents running"}}
			}
		}
		return []Finding{ok("daemon", "%s, and healthy", running)}
	}
}

func probe(ctx context.Context, address, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return err
	}
	// The daemon is on this host, so no proxy applies.
	client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	reason, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
	return fmt.Errorf("%s: %s", response.Status, strings.TrimSpace(string(reason)))
}

func checkPorts(ctx context.Context, p Patient) (findings []Finding) {
	var listeners [][2]string
	if p.Mode.TakesWebhooks() {
		listeners = append(listeners, [2]string{"webhook.listen", p.Config.Webhook.Listen})
	}
	listeners = append(listeners, [2]string{"metrics.listen", p.Config.Metrics.Listen})
	if p.Config.Web.Enabled {
		listeners = append(listeners, [2]string{"web.listen", p.Config.Web.Listen})
	}
	running := p.Store.DaemonRunning()
	for _, l := range listeners {
		if key, address := l[0], l[1]; running {
			findings = append(findings, checkListening(ctx, key, address))
		} else {
			findings = append(findings, checkFree(key, address))
		}
	}
	return findings
}

func checkListening(ctx context.Context, key, address string) Finding {
	conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", address)
	if err != nil {
		return Finding{Warn, key, "nothing listens on " + address, "restart the daemon, which binds its addresses only as it starts"}
	}
	_ = conn.Close()
	return ok(key, "%s is listening", address)
}

func checkFree(key, address string) Finding {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return Finding{Fail, key, err.Error(), "stop the program that has it, or choose another " + key + " in config.yaml"}
	}
	_ = listener.Close()
	return ok(key, "%s is free", address)
}
