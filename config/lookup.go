package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"the-loop/api/schema"
	v1 "the-loop/api/v1"
)

// builtIn maps the harnesses that exist without an entry to their programs.
var builtIn = map[HarnessKind]string{
	KindClaude: "claude", KindCodex: "codex", KindGemini: "gemini", KindCursor: "cursor-agent",
}

// Harness returns the named harness with its kind and command filled in.
func (c *Config) Harness(name v1.HarnessName) (Harness, error) {
	h, listed := c.Harnesses[name]
	h.Kind = cmp.Or(h.Kind, HarnessKind(name))
	program, known := builtIn[h.Kind]
	if !listed && !known {
		return Harness{}, c.noHarness(name)
	}
	if len(h.Command) == 0 {
		h.Command = []string{program}
	}
	return h, nil
}

func (c *Config) noHarness(name v1.HarnessName) error {
	names := []string{string(KindClaude), string(KindCodex), string(KindGemini), string(KindCursor)}
	for _, listed := range slices.Sorted(maps.Keys(c.Harnesses)) {
		names = append(names, string(listed))
	}
	if nearest := schema.Nearest(string(name), names); nearest != "" {
		return fmt.Errorf("there is no harness %.80q; did you mean %s? Others are added under harnesses in config.yaml", name, nearest)
	}
	return fmt.Errorf("there is no harness %.80q; use claude, codex or gemini, or add it under harnesses in config.yaml", name)
}

// HostName returns the name of the harness that hosts a session.
func (c *Config) HostName(spec v1.SessionSpec) v1.HarnessName {
	return cmp.Or(spec.Harness, c.Routing.DefaultHarness)
}

// Host returns the harness that hosts a session, or why it cannot.
func (c *Config) Host(spec v1.SessionSpec) (Harness, error) {
	h, err := c.Harness(c.HostName(spec))
	if h.Kind == KindCursor {
		return Harness{}, errors.New("cursor cannot host a session, because it cannot be given a conversation id; it can be a critic")
	}
	return h, err
}

// Repository returns the settings of a served repository, with its name and clone URL filled in.
// An exact entry wins over owner/*.
func (c *Config) Repository(name v1.Repository) (Repository, bool) {
	owner, _ := name.Split()
	for _, want := range []v1.Repository{name, v1.Repository(owner + "/*")} {
		i := slices.IndexFunc(c.Repositories, func(r Repository) bool { return r.Name.Canonical() == want.Canonical() })
		if i >= 0 {
			repo := c.Repositories[i]
			repo.Name = name
			repo.CloneURL = cmp.Or(repo.CloneURL, c.GitHub.WebURL()+"/"+string(name)+".git")
			return repo, true
		}
	}
	return Repository{}, false
}

// Authorized reports whether a GitHub login may start and steer agents.
func (r Routing) Authorized(login string) bool {
	return slices.ContainsFunc(r.AuthorizedUsers, func(user string) bool { return strings.EqualFold(user, login) })
}

// IsLabel reports whether name is the label that starts a session. GitHub's labels ignore letter case.
func (r Routing) IsLabel(name string) bool { return strings.EqualFold(name, r.AutoExecuteLabel) }

// WebURL returns the root of the site that the API belongs to, with no trailing slash.
func (g GitHub) WebURL() string {
	u, err := url.Parse(g.APIURL)
	if err != nil {
		return g.APIURL
	}
	// Enterprise Server has its API under /api/v3; github.com and ghe.com have it on a host of its own.
	if strings.Trim(u.Path, "/") == "" {
		u.Host = strings.TrimPrefix(u.Host, "api.")
	}
	return u.Scheme + "://" + u.Host
}

// ItemURL returns the page of a work item. GitHub redirects it for a pull request.
func (g GitHub) ItemURL(item v1.WorkItem) string {
	return fmt.Sprintf("%s/%s/issues/%d", g.WebURL(), item.Repository, item.Number)
}

// SessionURL returns the page of a session, or "" when the web is off.
func (w Web) SessionURL(name v1.Name) string {
	if !w.Enabled {
		return ""
	}
	return w.PageURL() + "/sessions/" + string(name)
}

// PageURL returns the address of the list of sessions, with no trailing slash.
func (w Web) PageURL() string {
	address := w.Listen
	// An address that means every interface is not one that a browser can go to.
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		address = net.JoinHostPort("localhost", port)
	}
	return strings.TrimSuffix(cmp.Or(w.URL, "http://"+address), "/")
}
