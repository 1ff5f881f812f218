package mockgithub

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Repo is a repository.
type Repo struct {
	server *Server
	id     int64
	name   string

	labels    []string
	items     []*Item
	comments  []*Comment
	events    []event
	reactions []string
	// checks holds the latest result of each name, by kind and commit.
	checks map[string][]object
}

// Item is an issue or a pull request.
type Item struct {
	Number int

	repo                    *Repo
	author, title, body     string
	labels                  []string
	updated, closed, merged time.Time
	deleted                 bool
	movedTo                 *Item

	pull            *Head
	reviews, inline []object
}

// Head is the tip of a pull request.
type Head struct {
	Branch, Commit string
	Fork           bool
}

// Comment is a plain comment.
type Comment struct {
	ID           int64
	Author, Body string
	Edits        int

	item    *Item
	created time.Time
}

type event struct {
	item *Item
	json object
}

// Repo creates a repository that has the given labels.
func (s *Server) Repo(name string, labels ...string) *Repo {
	r := &Repo{server: s, name: name, labels: labels, checks: map[string][]object{}}
	s.locked(func() { r.id, s.repos = s.nextID(), append(s.repos, r) })
	return r
}

// Delete deletes the repository, which frees its name.
func (r *Repo) Delete() {
	s := r.server
	s.locked(func() { s.repos = slices.DeleteFunc(s.repos, func(other *Repo) bool { return other == r }) })
}

// Reactions lists what the API was asked to react with, like "issues/7 eyes" or "pulls/8 eyes".
func (r *Repo) Reactions() (all []string) {
	r.server.locked(func() { all = slices.Clone(r.reactions) })
	return all
}

// Comments returns the item's plain comments.
func (i *Item) Comments() (all []Comment) {
	i.repo.server.locked(func() {
		for _, c := range i.repo.comments {
			if c.item == i {
				all = append(all, *c)
			}
		}
	})
	return all
}

func user(login string) object { return object{"login": login} }

func orNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

func (r *Repo) owner() string {
	owner, _, _ := strings.Cut(r.name, "/")
	return owner
}

// url is the same in every run, so that prompts can be compared.
func (r *Repo) url() string { return "https://github.example/" + r.name }

func (r *Repo) json() object {
	return object{
		"id": r.id, "full_name": r.name, "owner": user(r.owner()), "html_url": r.url(), "default_branch": "main",
		"permissions": object{"pull": true, "push": true},
	}
}

func (i *Item) url() string {
	if i.pull != nil {
		return fmt.Sprintf("%s/pull/%d", i.repo.url(), i.Number)
	}
	return fmt.Sprintf("%s/issues/%d", i.repo.url(), i.Number)
}

func (i *Item) apiURL() string {
	return fmt.Sprintf("%s/repos/%s/issues/%d", i.repo.server.APIURL, i.repo.name, i.Number)
}

func (i *Item) commonJSON() object {
	labels, state := []object{}, "open"
	for _, name := range i.labels {
		labels = append(labels, object{"name": name})
	}
	if !i.closed.IsZero() {
		state = "closed"
	}
	return object{
		"number": i.Number, "title": i.title, "body": i.body, "user": user(i.author), "html_url": i.url(),
		"labels": labels, "state": state, "updated_at": i.updated, "closed_at": orNull(i.closed),
	}
}

func (i *Item) issueJSON() object {
	issue := i.commonJSON()
	if i.pull != nil {
		issue["pull_request"] = object{"html_url": i.url(), "merged_at": orNull(i.merged)}
	}
	return issue
}

func (i *Item) pullJSON() object {
	pull, from := i.commonJSON(), i.repo.json()
	if i.pull.Fork {
		from = object{"id": -i.repo.id, "full_name": i.author + "/fork"}
	}
	pull["head"] = object{"ref": i.pull.Branch, "sha": i.pull.Commit, "repo": from}
	pull["base"] = object{"ref": "main", "repo": i.repo.json()}
	pull["merged"], pull["merged_at"] = !i.merged.IsZero(), orNull(i.merged)
	return pull
}

func (c *Comment) json() object {
	return object{
		"id": c.ID, "body": c.Body, "user": user(c.Author), "created_at": c.created, "updated_at": c.created,
		"html_url": fmt.Sprintf("%s#issuecomment-%d", c.item.url(), c.ID), "issue_url": c.item.apiURL(),
	}
}
