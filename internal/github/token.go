package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"the-loop/config"
)

// ErrNoToken means that neither the environment nor gh has a token.
var ErrNoToken = errors.New("there is no GitHub token")

// FindToken returns the token in GH_TOKEN or GITHUB_TOKEN, or else gh's login for the configured host.
func FindToken(ctx context.Context, api config.GitHub) (string, error) {
	if token := cmp.Or(strings.TrimSpace(os.Getenv("GH_TOKEN")), strings.TrimSpace(os.Getenv("GITHUB_TOKEN"))); token != "" {
		return token, nil
	}
	// A locked keyring can keep gh waiting for good.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	gh := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname", Host(api))
	gh.WaitDelay = time.Second
	out, err := gh.Output()
	if token := strings.TrimSpace(string(out)); err == nil && token != "" {
		return token, nil
	}
	return "", fmt.Errorf("%w; set GH_TOKEN, or log in with: gh auth login --hostname %s", ErrNoToken, Host(api))
}

// Host returns the name by which gh knows the configured GitHub.
func Host(api config.GitHub) string {
	if site, err := url.Parse(api.WebURL()); err == nil {
		return site.Host
	}
	return api.APIURL
}
