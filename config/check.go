package config

import (
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"the-loop/api/schema"
	v1 "the-loop/api/v1"
)

// redeliveryWindow is the longest that GitHub lets a webhook be sent again.
const redeliveryWindow = 7 * 24 * time.Hour

// check finds what a schema cannot: values that need parsing, and those that must agree with others.
func (c *Config) check(doc *schema.Document) {
	c.checkRepositories(doc)
	c.checkListeners(doc)
	c.checkHarnesses(doc)
	c.checkCritics(doc)
	c.checkNotifications(doc)
	c.checkTimes(doc)
	if _, err := c.Host(v1.SessionSpec{}); err != nil {
		doc.Refuse(schema.Path{"routing", "defaultHarness"}, "%v", err)
	}
	if strings.TrimSpace(c.Routing.AutoExecuteLabel) == "" {
		doc.Refuse(schema.Path{"routing", "autoExecuteLabel"}, "is empty; name a label, or remove the key for %q", Default().Routing.AutoExecuteLabel)
	}
	checkURL(doc, schema.Path{"github", "apiURL"}, c.GitHub.APIURL, Default().GitHub.APIURL)
}

func (c *Config) checkRepositories(doc *schema.Document) {
	listed := map[v1.Repository]bool{}
	for i, repo := range c.Repositories {
		at := schema.Path{"repositories", schema.Index(i)}
		owner, name := repo.Name.Split()
		switch {
		case !repo.Name.Valid() && (name != "*" || !v1.Repository(owner+"/any").Valid()):
			doc.Refuse(at.To("name"), "is not a name that GitHub allows; write it like octo/repo")
		case strings.HasSuffix(name, ".git"):
			doc.Refuse(at.To("name"), "a repository's name has no .git; write it as %s", strings.TrimSuffix(string(repo.Name), ".git"))
		case listed[repo.Name.Canonical()]:
			doc.Refuse(at.To("name"), "%s is listed twice; keep one entry", repo.Name)
		case name == "*" && repo.CloneURL != "":
			doc.Refuse(at.To("cloneURL"), "would be cloned for every repository of %s; give it in an entry for one repository", owner)
		case strings.HasPrefix(repo.CloneURL, "-"):
			doc.Refuse(at.To("cloneURL"), "starts with a dash; write a URL or a path, like https://github.com/%s.git", repo.Name)
		}
		listed[repo.Name.Canonical()] = true
		checkCommand(doc, at.To("setup"), repo.Setup)
	}
}

func (c *Config) checkListeners(doc *schema.Document) {
	users, usual := map[string]string{}, Default()
	for _, l := range []struct {
		section, address, example string
		on                        bool
	}{
		{"webhook", c.Webhook.Listen, usual.Webhook.Listen, true},
		{"metrics", c.Metrics.Listen, usual.Metrics.Listen, true},
		{"web", c.Web.Listen, usual.Web.Listen, c.Web.Enabled},
	} {
		at := schema.Path{l.section, "listen"}
		host, port, err := net.SplitHostPort(l.address)
		number, portErr := strconv.ParseUint(port, 10, 16)
		switch {
		case err != nil || portErr != nil || strings.ContainsAny(host, "/ *"):
			doc.Refuse(at, "%.80q is not an address; write a host and a port up to 65535, like %s", l.address, l.example)
		case l.on && number != 0 && users[l.address] != "":
			doc.Refuse(at, "%s is also %s.listen; give each its own port", l.address, users[l.address])
		}
		users[l.address] = l.section
	}
	if c.Webhook.Path == "" {
		doc.Refuse(schema.Path{"webhook", "path"}, "is empty; write it like %s", usual.Webhook.Path)
	}
	if c.Web.URL != "" {
		checkURL(doc, schema.Path{"web", "url"}, c.Web.URL, "https://loop.example.com")
	}
	for i, host := range c.Web.AllowedHosts {
		if host == "" || strings.ContainsAny(host, "/ ,") {
			doc.Refuse(schema.Path{"web", "allowedHosts", schema.Index(i)}, "%.80q is not a host; write one name with no scheme, like loop.example.com", host)
		}
	}
}

func (c *Config) checkHarnesses(doc *schema.Document) {
	for _, name := range slices.Sorted(maps.Keys(c.Harnesses)) {
		at := schema.Path{"harnesses", string(name)}
		h, _ := c.Harness(name) // It is listed.
		switch {
		case !slices.Contains(Kinds(), h.Kind):
			doc.Refuse(at.To("kind"), "is missing, and %.80s is not built in; add kind: claude, codex, gemini, cursor or command", name)
			continue
		case h.Kind == KindCommand && len(c.Harnesses[name].Command) == 0:
			doc.Refuse(at.To("command"), "is missing; a command harness needs one, like command: [python3, -q]")
		}
		checkCommand(doc, at.To("command"), c.Harnesses[name].Command)
		if _, err := regexp.Compile(h.PromptPattern); err != nil {
			doc.Refuse(at.To("promptPattern"), "%.200v; write a regular expression in RE2 syntax, like '^>>> ?$'", err)
		}
	}
}

func (c *Config) checkCritics(doc *schema.Document) {
	named := map[string]bool{}
	for i, critic := range c.Critics {
		at := schema.Path{"critics", schema.Index(i)}
		if named[critic.Name] {
			doc.Refuse(at.To("name"), "%.80s names two critics; rename one", critic.Name)
		}
		named[critic.Name] = true
		if _, err := c.Harness(critic.Harness); err != nil {
			doc.Refuse(at.To("harness"), "%v", err)
			return // Each suggestion looks at every harness.
		}
	}
}

func (c *Config) checkNotifications(doc *schema.Document) {
	for i, n := range c.Notifications {
		at := schema.Path{"notifications", schema.Index(i)}
		switch {
		case (n.URL == "") == (len(n.Command) == 0):
			doc.Refuse(at, "needs either a url or a command; for both, write two entries")
		case n.URL != "":
			checkURL(doc, at.To("url"), n.URL, "https://example.com/hook")
		}
		checkCommand(doc, at.To("command"), n.Command)
	}
}

func (c *Config) checkTimes(doc *schema.Document) {
	usual := Default()
	if c.Poll.Interval == 0 {
		doc.Refuse(schema.Path{"poll", "interval"}, "must be more than zero, like %s; to stop polling, set poll.enabled to false", usual.Poll.Interval)
	}
	if c.Limits.OutageRetry == 0 {
		doc.Refuse(schema.Path{"limits", "outageRetry"}, "must be more than zero, like %s", usual.Limits.OutageRetry)
	}
	if c.Limits.Retention.Std() <= redeliveryWindow {
		doc.Refuse(schema.Path{"limits", "retention"}, "%s is too short to tell a webhook that GitHub sends again from a new one; use more than 7 days, like 14d", c.Limits.Retention)
	}
}

// checkURL does not repeat the URL, which may hold a token.
func checkURL(doc *schema.Document, at schema.Path, text, example string) {
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		doc.Refuse(at, "is not an http or https URL; write it like %s", example)
	}
}

func checkCommand(doc *schema.Document, at schema.Path, command []string) {
	if len(command) > 0 && strings.TrimSpace(command[0]) == "" {
		doc.Refuse(at, "names no program; write the program first, like [make, deps]")
	}
}
