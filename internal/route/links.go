package route

import (
	"slices"
	"strconv"
	"strings"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

// maxPulls and maxAliases bound what one session adds to the index.
const (
	maxPulls   = 32
	maxAliases = 16
)

// DeliveryKey is the key by which a delivery id is known as seen.
func DeliveryKey(id string) store.Key { return store.Key("delivery " + id) }

// Bind returns github with an open pull request bound to its session.
func Bind(github store.GitHub, pull v1.WorkItem) store.GitHub {
	if indexOfPull(github, Place{Repo{Name: pull.Repository}, pull.Number}) >= 0 {
		return github
	}
	return withPull(github, store.Pull{Item: pull})
}

// MovedTo returns where a rename or a transfer last took a session's work item, or zero if its spec has that place.
func MovedTo(r store.Record) (now v1.WorkItem) {
	aliases := r.GitHub.Aliases
	if i := slices.Index(aliases, store.ItemLink(r.Spec.Spec.WorkItem)); i >= 0 {
		for _, alias := range aliases[i+1:] {
			if item, err := v1.ParseWorkItem(string(alias)); err == nil {
				now = item
			}
		}
	}
	return now
}

// byID starts a link that goes by the repository's id.
const byID = "id "

// links returns a place's links: by name, and by the repository's id if that is known.
func (p Place) links() []store.Link {
	links := []store.Link{store.ItemLink(p.WorkItem())}
	if p.Repo.ID != 0 {
		links = append(links, store.Link(byID+strconv.FormatInt(p.Repo.ID, 10)+"#"+strconv.Itoa(p.Number)))
	}
	return links
}

func commitLink(commit string) store.Link { return store.Link("commit " + commit) }

func placeOf(pull store.Pull) Place {
	return Place{Repo{pull.Item.Repository, pull.RepoID}, pull.Item.Number}
}

func (r Repo) is(other Repo) bool {
	if r.ID != 0 && other.ID != 0 {
		return r.ID == other.ID
	}
	return r.Name.Canonical() == other.Name.Canonical()
}

// replaced reports whether a session knows a place's name from another repository, which has since been
// deleted or renamed. Among the aliases, an id follows each name that it came with.
func replaced(github store.GitHub, at Place) bool {
	links, aliases := at.links(), github.Aliases
	next := slices.Index(aliases, links[0]) + 1
	return at.Repo.ID != 0 && next > 0 && next < len(aliases) &&
		strings.HasPrefix(string(aliases[next]), byID) && !slices.Contains(aliases, links[1])
}

func indexOfPull(github store.GitHub, at Place) int {
	return slices.IndexFunc(github.Pulls, func(pull store.Pull) bool {
		return pull.Item.Number == at.Number && at.Repo.is(placeOf(pull).Repo)
	})
}

// withPull adds or replaces a pull request. To make room, the oldest that has ended goes first.
func withPull(github store.GitHub, pull store.Pull) store.GitHub {
	github.Pulls = slices.Clone(github.Pulls)
	if i := indexOfPull(github, placeOf(pull)); i >= 0 {
		github.Pulls[i] = pull
		return relinked(github)
	}
	if len(github.Pulls) >= maxPulls {
		oldest := max(0, slices.IndexFunc(github.Pulls, func(p store.Pull) bool { return p.Ended }))
		github.Pulls = slices.Delete(github.Pulls, oldest, oldest+1)
	}
	github.Pulls = append(github.Pulls, pull)
	return relinked(github)
}

// withAlias records a place as that of the session's own work item, and reports whether it is new.
func withAlias(github store.GitHub, at Place) (store.GitHub, bool) {
	links, aliases := at.links(), github.Aliases
	switch i := slices.Index(aliases, links[0]); {
	case i < 0:
		aliases = slices.Concat(aliases, links)
	case slices.Equal(aliases[i:min(i+len(links), len(aliases))], links):
		return github, false
	default:
		aliases = slices.Concat(aliases[:i], links, aliases[i+1:])
	}
	github.Aliases = newest(aliases, maxAliases)
	return relinked(github), true
}

func newest[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }

// relinked derives Links from the rest, so that a link goes when its reason does.
func relinked(github store.GitHub) store.GitHub {
	links := slices.Clone(github.Aliases)
	for _, pull := range github.Pulls {
		links = append(links, placeOf(pull).links()...)
		if pull.Head != "" && !pull.Ended {
			links = append(links, commitLink(pull.Head))
		}
	}
	slices.Sort(links)
	github.Links = slices.Compact(links)
	return github
}
