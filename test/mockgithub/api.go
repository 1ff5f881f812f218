package mockgithub

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// exchange is a request about a repository.
type exchange struct {
	http.ResponseWriter
	*Repo
	r *http.Request
}

func (x exchange) list(entries []object) { reply(x, http.StatusOK, x.server.page(x, x.r, entries)) }

func (x exchange) wrapped(key string, entries []object) {
	reply(x, http.StatusOK, object{"total_count": len(entries), key: x.server.page(x, x.r, entries)})
}

func (x exchange) field(name string) string {
	var body map[string]string
	_ = json.NewDecoder(x.r.Body).Decode(&body)
	return body[name]
}

func notFound(w http.ResponseWriter) { Refuse(w, http.StatusNotFound, "Not Found") }

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { notFound(w) })
	mux.HandleFunc("GET /user", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, user(Login)) })
	// Every owner is an organisation, except the token's own user.
	for pattern, lists := range map[string]func(asked, owner string) bool{
		"GET /orgs/{owner}/repos":  func(asked, owner string) bool { return asked == owner },
		"GET /users/{owner}/repos": func(string, string) bool { return false },
		"GET /user/repos":          func(_, owner string) bool { return owner == Login },
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/orgs/"+Login+"/repos" {
				notFound(w)
				return
			}
			var repos []object
			for _, repo := range s.repos {
				if lists(r.PathValue("owner"), repo.owner()) {
					repos = append(repos, repo.json())
				}
			}
			reply(w, http.StatusOK, s.page(w, r, repos))
		})
	}
	for pattern, handle := range repositoryRoutes() {
		method, path, _ := strings.Cut(pattern, " ")
		mux.HandleFunc(method+" /repos/{owner}/{repo}"+path, func(w http.ResponseWriter, r *http.Request) {
			name := r.PathValue("owner") + "/" + r.PathValue("repo")
			if i := slices.IndexFunc(s.repos, func(repo *Repo) bool { return strings.EqualFold(repo.name, name) }); i >= 0 {
				handle(exchange{w, s.repos[i], r})
			} else {
				notFound(w)
			}
		})
	}
	return mux
}

func repositoryRoutes() map[string]func(exchange) {
	checks := func(x exchange, kind, commit string) []object { return x.checks[kind+" "+commit] }
	return map[string]func(exchange){
		"GET ":                func(x exchange) { reply(x, http.StatusOK, x.json()) },
		"GET /labels/{label}": getLabel,
		"GET /issues":         listIssues,
		"GET /pulls":          listPulls,
		"GET /issues/events":  func(x exchange) { x.list(reversed(x.eventsOf(nil))) },
		"GET /issues/comments": func(x exchange) {
			if query := x.r.URL.Query(); query.Get("sort") != "" && query.Get("direction") == "desc" {
				x.list(reversed(x.commentsOn(nil)))
			} else {
				x.list(x.commentsOn(nil))
			}
		},
		"GET /issues/{number}":          onItem(func(x exchange, i *Item) { reply(x, http.StatusOK, i.issueJSON()) }),
		"GET /issues/{number}/events":   onItem(func(x exchange, i *Item) { x.list(x.eventsOf(i)) }),
		"GET /issues/{number}/comments": onItem(func(x exchange, i *Item) { x.list(x.commentsOn(i)) }),
		"GET /pulls/{number}":           onItem(func(x exchange, i *Item) { reply(x, http.StatusOK, i.pullJSON()) }),
		"GET /pulls/{number}/reviews":   onItem(func(x exchange, i *Item) { x.list(i.reviews) }),
		"GET /pulls/{number}/comments":  onItem(func(x exchange, i *Item) { x.list(i.inline) }),

		"GET /commits/{sha}/check-runs": func(x exchange) { x.wrapped("check_runs", checks(x, "check_run", x.r.PathValue("sha"))) },
		"GET /commits/{sha}/status":     func(x exchange) { x.wrapped("statuses", checks(x, "status", x.r.PathValue("sha"))) },
		"GET /actions/runs":             func(x exchange) { x.wrapped("workflow_runs", checks(x, "workflow_run", x.r.FormValue("head_sha"))) },

		"POST /issues/{number}/comments":       onItem(func(x exchange, i *Item) { reply(x, http.StatusCreated, i.post(x.field("body"))) }),
		"PATCH /issues/comments/{id}":          editComment,
		"POST /{kind}/comments/{id}/reactions": react,
	}
}

func onItem(handle func(exchange, *Item)) func(exchange) {
	return func(x exchange) {
		at := slices.IndexFunc(x.items, func(i *Item) bool { return fmt.Sprint(i.Number) == x.r.PathValue("number") })
		switch {
		case at < 0:
			notFound(x)
		case x.items[at].deleted:
			Refuse(x, http.StatusGone, "This issue was deleted")
		case x.items[at].movedTo != nil:
			http.Redirect(x, x.r, x.items[at].movedTo.apiURL(), http.StatusMovedPermanently)
		default:
			handle(x, x.items[at])
		}
	}
}

func getLabel(x exchange) {
	if name := x.r.PathValue("label"); slices.Contains(x.labels, name) {
		reply(x, http.StatusOK, object{"name": name})
	} else {
		notFound(x)
	}
}

// matching applies the state filter, which defaults to open.
func (x exchange) matching() []*Item {
	return slices.DeleteFunc(slices.Clone(x.items), func(i *Item) bool {
		return i.deleted || i.movedTo != nil || x.r.FormValue("state") != "all" && !i.closed.IsZero()
	})
}

func listIssues(x exchange) {
	var issues []object
	for _, i := range x.matching() {
		if label := x.r.FormValue("labels"); label == "" || slices.Contains(i.labels, label) {
			issues = append(issues, i.issueJSON())
		}
	}
	x.list(reversed(issues))
}

func listPulls(x exchange) {
	items := x.matching()
	if x.r.FormValue("sort") == "updated" {
		slices.SortStableFunc(items, func(a, b *Item) int { return a.updated.Compare(b.updated) })
	}
	var pulls []object
	for _, i := range items {
		if i.pull != nil {
			pull := i.pullJSON()
			delete(pull, "merged")
			pulls = append(pulls, pull)
		}
	}
	x.list(reversed(pulls))
}

func editComment(x exchange) {
	for _, c := range x.comments {
		if fmt.Sprint(c.ID) == x.r.PathValue("id") {
			c.Body = x.field("body")
			c.Edits++
			reply(x, http.StatusOK, c.json())
			return
		}
	}
	notFound(x)
}

func react(x exchange) {
	content := x.field("content")
	x.reactions = append(x.reactions, x.r.PathValue("kind")+"/"+x.r.PathValue("id")+" "+content)
	reply(x, http.StatusCreated, object{"id": len(x.reactions), "content": content})
}

// eventsOf returns an item's events, or with nil the repository's, which carry the issue as it is now.
func (r *Repo) eventsOf(item *Item) (events []object) {
	for _, e := range r.events {
		if entry := maps.Clone(e.json); item == e.item {
			events = append(events, entry)
		} else if item == nil {
			entry["issue"] = e.item.issueJSON()
			events = append(events, entry)
		}
	}
	return events
}

func (r *Repo) commentsOn(item *Item) (comments []object) {
	for _, c := range r.comments {
		if item == nil || item == c.item {
			comments = append(comments, c.json())
		}
	}
	return comments
}

func reversed(list []object) []object {
	slices.Reverse(list)
	return list
}
