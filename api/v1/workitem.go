package v1

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// Repository is a GitHub repository, written owner/name. GitHub ignores its letter case.
type Repository string

// Split returns the owner and the name.
func (r Repository) Split() (owner, name string) {
	owner, name, _ = strings.Cut(string(r), "/")
	return owner, name
}

// Canonical returns the form in which repositories are compared.
func (r Repository) Canonical() Repository { return Repository(strings.ToLower(string(r))) }

// Valid reports whether r is an owner and a name that GitHub allows, and so is safe in a path or URL.
func (r Repository) Valid() bool {
	owner, name := r.Split()
	return validSegment(owner, 39) && validSegment(name, 100) && owner[0] != '-'
}

func validSegment(text string, longest int) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	return text != "" && text != "." && text != ".." && len(text) <= longest && strings.Trim(text, allowed) == ""
}

// WorkItem is a GitHub issue or pull request, written github:owner/repo#15.
type WorkItem struct {
	Repository Repository
	Number     int
}

// ParseWorkItem reads github:owner/repo#15, owner/repo#15, or the URL of an issue or pull request.
func ParseWorkItem(text string) (WorkItem, error) {
	repo, number, _ := strings.Cut(strings.TrimPrefix(text, "github:"), "#")
	if u, err := url.Parse(text); err == nil && (u.Scheme == "https" || u.Scheme == "http") {
		repo, number = "", ""
		if p := strings.Split(strings.Trim(u.Path, "/"), "/"); len(p) >= 4 && (p[2] == "issues" || p[2] == "pull") {
			repo, number = p[0]+"/"+p[1], p[3]
		}
	}
	n, err := strconv.ParseUint(number, 10, 31)
	if err != nil || n == 0 || !Repository(repo).Valid() {
		return WorkItem{}, fmt.Errorf("%q is not a work item; write it like github:owner/repo#15", text)
	}
	return WorkItem{Repository: Repository(repo), Number: int(n)}, nil
}

// IsZero reports whether no work item is set.
func (w WorkItem) IsZero() bool { return w == WorkItem{} }

// Canonical returns the form in which work items are compared.
func (w WorkItem) Canonical() WorkItem {
	return WorkItem{Repository: w.Repository.Canonical(), Number: w.Number}
}

// Short returns owner/repo#15.
func (w WorkItem) Short() string {
	if w.IsZero() {
		return ""
	}
	return string(w.Repository) + "#" + strconv.Itoa(w.Number)
}

// String returns github:owner/repo#15.
func (w WorkItem) String() string {
	if w.IsZero() {
		return ""
	}
	return "github:" + w.Short()
}

// Name returns the name that the work item's session gets.
func (w WorkItem) Name() Name { return Name(Slug(w.String())) }

// HashedName returns the name to use when a different work item already holds Name.
func (w WorkItem) HashedName() Name {
	sum := sha256.Sum256([]byte(w.Canonical().String()))
	return Name(fmt.Sprintf("%s-%x", w.Name(), sum[:3]))
}

// MarshalText implements encoding.TextMarshaler.
func (w WorkItem) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *WorkItem) UnmarshalText(text []byte) (err error) {
	*w, err = ParseWorkItem(string(text))
	return err
}
