package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/github"
	"the-loop/internal/store"
)

const (
	githubPatience = 30 * time.Second
	// maxPerOwner bounds the quota that one owner/* costs.
	maxPerOwner = 10
)

func checkGitHub(ctx context.Context, p Patient) []Finding {
	const subject = "github"
	if len(p.Config.Repositories) == 0 {
		return nil
	}
	// Without polling, the token only adds to what the webhook does.
	grave, host := Warn, github.Host(p.Config.GitHub)
	if p.Mode.Polls(p.Config.Poll.Enabled) {
		grave = Fail
	}
	getToken := "set GH_TOKEN, or run: gh auth login --hostname " + host
	ctx, cancel := context.WithTimeout(ctx, githubPatience)
	defer cancel()
	token, err := github.FindToken(ctx, p.Config.GitHub)
	if err != nil && p.Mode == store.ModePoll && p.Store.DaemonRunning() { // It does not start without one.
		return []Finding{{Warn, subject, "the daemon has a token, but there is none here, so its access is not tried", getToken}}
	}
	if err != nil {
		return []Finding{{grave, subject, "there is no token, so polling, catching up and answers on the ticket are off", getToken}}
	}
	client, err := github.NewClient(p.Config.GitHub, token, logr.Discard())
	if err != nil {
		return []Finding{{Fail, subject, err.Error(), "correct it in " + p.Home.Config()}}
	}
	login, err := client.Login(ctx)
	if err != nil {
		return []Finding{{Fail, subject, "the token does not work: " + err.Error(), "check the network and github.apiURL\nfor a new token, " + getToken}}
	}
	findings := []Finding{ok(subject, "%s knows the token as %s's", host, cmp.Or(login, "an app"))}
	// GitHub asks that one token's requests be made one at a time.
	for _, listed := range p.Config.Repositories {
		findings = append(findings, checkListed(ctx, client, p.Config, listed.Name)...)
	}
	return findings
}

func checkListed(ctx context.Context, client *github.Client, cfg *config.Config, listed v1.Repository) (findings []Finding) {
	subject := "github " + string(listed)
	repos, err := client.Repositories(ctx, listed)
	if err != nil {
		return []Finding{{Fail, subject, "the token cannot see it: " + err.Error(), "correct the name in config.yaml, or give the token access to it"}}
	}
	if len(repos) == 0 {
		return []Finding{{Warn, subject, "the token sees no repository of this owner", "give the token access to them"}}
	}
	if len(repos) > maxPerOwner {
		findings = append(findings, ok(subject, "the token sees %d repositories; only the first %d are tried", len(repos), maxPerOwner))
	}
	for _, repo := range repos[:min(len(repos), maxPerOwner)] {
		if _, served := cfg.Repository(repo); !served {
			return []Finding{{Fail, subject, "it is now called " + string(repo), fmt.Sprintf("add %s under repositories in config.yaml", repo)}}
		}
		findings = append(findings, checkAccess(ctx, client, cfg, repo)...)
	}
	return findings
}

func checkAccess(ctx context.Context, client *github.Client, cfg *config.Config, repo v1.Repository) (findings []Finding) {
	subject, label := "github "+string(repo), cfg.Routing.AutoExecuteLabel
	access, err := client.Access(ctx, repo, label)
	if err != nil {
		return []Finding{{Warn, subject, "its access could not be tried: " + err.Error(), "try again later"}}
	}
	if lacks := slices.Concat(access.Unreadable, access.UnreadableChecks); len(lacks) > 0 {
		level, effect := Warn, "polling misses some failed checks"
		if len(access.Unreadable) > 0 {
			level, effect = Fail, "it cannot be polled"
		}
		findings = append(findings, Finding{level, subject, fmt.Sprintf("the token may not read %s, so %s", strings.Join(lacks, ", "), effect),
			"give the token these permissions, or use gh's login"})
	}
	if access.LabelMissing {
		findings = append(findings, Finding{Warn, subject, fmt.Sprintf("there is no label %q to start a session with", label),
			fmt.Sprintf("gh label create '%s' --repo %s/%s", strings.ReplaceAll(label, "'", `'\''`), github.Host(cfg.GitHub), repo)})
	}
	if len(findings) == 0 {
		return []Finding{ok(subject, "the token can read it, and the label %q exists", label)}
	}
	return findings
}
