package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"the-loop/config"
	"the-loop/internal/console"
	"the-loop/internal/deps"
	"the-loop/internal/home"
	"the-loop/internal/store"
	"the-loop/internal/workspace"
)

// failure turns an error in our usual form, a line and then its hints, into a finding.
func failure(subject string, err error, remedy string) Finding {
	detail, hints, _ := strings.Cut(err.Error(), "\n  ")
	return Finding{Fail, subject, detail, cmp.Or(hints, remedy)}
}

func checkTools(ctx context.Context, p Patient) []Finding {
	return each(deps.Needed(cmp.Or(p.Config, config.Default())), func(tool deps.Tool) []Finding {
		version, err := tool.Version(ctx)
		if err != nil {
			return []Finding{failure(tool.Name, err, strings.Join(tool.Install(runtime.GOOS), "\n"))}
		}
		return []Finding{ok(tool.Name, "%s", version)}
	})
}

func checkHome(_ context.Context, p Patient) []Finding {
	if errors.Is(p.storeErr, store.ErrNoHome) {
		return []Finding{{Fail, "home", "there is none at " + string(p.Home), "the-loop init"}}
	}
	if p.storeErr != nil {
		return []Finding{failure("home", p.storeErr, "mend that, or choose another folder with --home")}
	}
	if err := p.Store.CheckSpecFolder(); err != nil {
		return []Finding{failure("home", err, "the-loop init")}
	}
	if isShared(string(p.Home)) {
		return []Finding{{Warn, "home", string(p.Home) + " is open to other users", console.Command("chmod", "700", string(p.Home))}}
	}
	return []Finding{ok("home", "%s", p.Home)}
}

func isShared(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Perm()&0o077 != 0
}

func checkConfig(_ context.Context, p Patient) []Finding {
	if p.configErr != nil {
		return []Finding{{Fail, "config", p.configErr.Error(), "mend the file; a running daemon keeps its last good settings until then"}}
	}
	if p.Store == nil {
		return nil
	}
	findings := []Finding{ok("config", "%s", p.Home.Config())}
	if _, err := os.Stat(p.Home.Config()); err != nil {
		findings[0].Detail = "there is no config.yaml, so the defaults apply"
	}
	for _, warning := range p.configWarnings {
		findings = append(findings, Finding{Warn, "config", warning, "remove the key"})
	}
	return findings
}

func checkRouting(_ context.Context, p Patient) (findings []Finding) {
	if len(p.Config.Repositories) == 0 {
		findings = append(findings, Finding{Warn, "routing", "no repository is listed, so every event from GitHub is ignored", "add one under repositories in " + p.Home.Config()})
	}
	if len(p.Config.Routing.AuthorizedUsers) == 0 {
		findings = append(findings, Finding{Warn, "routing", "no user is authorised, so nobody can start an agent from GitHub", "add your login to routing.authorizedUsers in " + p.Home.Config()})
	}
	return findings
}

func checkSecret(_ context.Context, p Patient) []Finding {
	switch _, err := deps.Secret(p.Home); {
	case !p.Mode.TakesWebhooks():
		return nil
	case err != nil:
		return []Finding{failure("secret", err, "make the file readable, or set "+home.EnvSecret)}
	case os.Getenv(home.EnvSecret) != "":
		return []Finding{ok("secret", "from %s", home.EnvSecret)}
	case isShared(p.Home.Secret()):
		return []Finding{{Warn, "secret", p.Home.Secret() + " is open to other users", console.Command("chmod", "600", p.Home.Secret())}}
	}
	return []Finding{ok("secret", "%s", p.Home.Secret())}
}

func checkRepositories(ctx context.Context, p Patient) []Finding {
	// Servers drop connections when too many are opened at once.
	turns := make(chan struct{}, 4)
	return each(p.Config.Repositories, func(listed config.Repository) []Finding {
		subject := "repo " + string(listed.Name)
		if _, name := listed.Name.Split(); name == "*" {
			return []Finding{ok(subject, "stands for many, so git access is not tried")}
		}
		turns <- struct{}{}
		defer func() { <-turns }()
		repo, _ := p.Config.Repository(listed.Name)
		if err := workspace.CheckAccess(ctx, p.Home, repo.CloneURL); err != nil {
			return []Finding{{Fail, subject, err.Error(), fmt.Sprintf(
				"git must read it without asking anything: run gh auth setup-git, or load your key with ssh-add\nor correct the name or cloneURL in %s", p.Home.Config())}}
		}
		return []Finding{ok(subject, "git can read it")}
	})
}
