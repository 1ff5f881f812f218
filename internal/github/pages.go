package github

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"
)

// Page sizes. Each entry of a heavy list carries a whole issue or pull request.
const (
	lightPage = 100
	heavyPage = 30
)

// page is what is remembered of a URL in order to ask for it conditionally.
type page struct {
	etag, next string
}

// reader makes conditional requests, and passes over what has not changed. No body is kept.
// The zero maps make a reader that reads everything.
type reader struct {
	client *Client
	// known are the pages whose contents have been dealt with, and read those asked for since.
	known, read map[string]page
}

// settle says that everything read has been dealt with. It forgets the pages that nobody asks for any more.
func (r *reader) settle() { r.known, r.read = r.read, nil }

// get reads one URL, unless it is unchanged.
func get[T any](ctx context.Context, r *reader, url string) (value T, changed bool, err error) {
	last := r.known[url]
	value, resp, err := call(ctx, r.client, func() (value T, resp *gh.Response, err error) {
		req, err := r.client.api.NewRequest(ctx, http.MethodGet, url, nil)
		if err != nil {
			return value, nil, err
		}
		if last.etag != "" {
			req.Header.Set("If-None-Match", last.etag)
		}
		resp, err = r.client.api.Do(req, &value)
		return value, resp, err
	})
	if changed = err == nil; changed {
		last = page{etag: resp.Header.Get("ETag"), next: nextLink(resp.Header.Get("Link"), r.client.api.BaseURL())}
	} else if statusOf(err) != http.StatusNotModified {
		return value, false, err
	}
	if r.read == nil {
		r.read = map[string]page{}
	}
	r.read[url] = last
	return value, changed, nil
}

// fetch reads one URL, changed or not.
func fetch[T any](ctx context.Context, c *Client, url string) (T, error) {
	value, _, err := get[T](ctx, &reader{client: c}, url)
	return value, err
}

// nextLink finds the next page in a Link header, and keeps it on the configured API.
func nextLink(header, base string) string {
	for link := range strings.SplitSeq(header, "<") {
		if url, rel, _ := strings.Cut(link, ">"); strings.Contains(rel, `rel="next"`) {
			return origin(base) + strings.TrimPrefix(url, origin(url))
		}
	}
	return ""
}

// origin returns the scheme and host of an absolute URL.
func origin(url string) string {
	scheme, rest, _ := strings.Cut(url, "://")
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + host
}

func sized(url string, size int) string {
	separator := "?"
	if strings.Contains(url, "?") {
		separator = "&"
	}
	return url + separator + "per_page=" + strconv.Itoa(size)
}

// changedPages returns those pages of a list that have changed.
func changedPages[P any](ctx context.Context, r *reader, url string) (pages []P, err error) {
	for ; url != ""; url = r.read[url].next {
		page, changed, err := get[P](ctx, r, url)
		if err != nil {
			return nil, err
		}
		if changed {
			pages = append(pages, page)
		}
	}
	return pages, nil
}

// changedEntries returns the entries on those pages of a plain list that have changed.
func changedEntries[T any](ctx context.Context, r *reader, url string, size int) (entries []T, err error) {
	for url = sized(url, size); url != ""; url = r.read[url].next {
		list, _, err := get[[]T](ctx, r, url)
		if err != nil {
			return nil, err
		}
		entries = append(entries, list...)
		// A full last page would look unchanged after the list has grown a new one.
		if len(list) == size && r.read[url].next == "" {
			delete(r.read, url)
		}
	}
	return entries, nil
}

// allEntries returns the whole of a plain list.
func allEntries[T any](ctx context.Context, c *Client, url string, size int) ([]T, error) {
	return changedEntries[T](ctx, &reader{client: c}, url, size)
}

// entriesSince returns, oldest first, the recent entries of a list that GitHub sorts newest first.
// It does not use GitHub's since parameter, because a URL that moves with the cursor is never a 304.
func entriesSince[T any](ctx context.Context, r *reader, url string, size int, floor time.Time, at func(T) gh.Timestamp) (entries []T, err error) {
	for url = sized(url, size); url != ""; url = r.read[url].next {
		list, _, err := get[[]T](ctx, r, url)
		if err != nil {
			return nil, err
		}
		for _, entry := range list {
			if !at(entry).Before(floor) {
				entries = append(entries, entry)
			}
		}
		if len(list) == 0 || at(list[len(list)-1]).Before(floor) {
			break
		}
		// Only the first page can vouch for those behind it.
		delete(r.known, r.read[url].next)
	}
	slices.Reverse(entries)
	return entries, nil
}
