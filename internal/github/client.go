// Package github is everything that the-loop asks of GitHub's REST API or tells it: the poller, which
// is the ingress that needs only a token, and the reactions and status comments on the ticket.
// None of it is on the path of a delivery.
package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	gh "github.com/google/go-github/v93/github"
	"golang.org/x/time/rate"

	"the-loop/config"
)

const (
	requestTimeout = time.Minute
	// A secondary limit that names no wait gets a minute, and twice that each time that it recurs.
	firstLimitWait   = time.Minute
	longestLimitWait = time.Hour
)

// Client is a token's connection to GitHub. It keeps within the rate limits, and waits when told to.
type Client struct {
	api *gh.Client
	log logr.Logger
	// pace keeps any minute below GitHub's 900 points, which conditional requests count toward too.
	pace *rate.Limiter

	mu           sync.Mutex
	blockedUntil time.Time
	limitWait    time.Duration
	remaining    int
	pollInterval time.Duration
	// skew is how far GitHub's clock is ahead of ours.
	skew time.Duration
	self string
}

// NewClient returns a client for the configured API.
func NewClient(api config.GitHub, token string, log logr.Logger) (*Client, error) {
	base := strings.TrimSuffix(api.APIURL, "/") + "/"
	// The library's own check knows only some of the ways in which GitHub says to wait.
	client, err := gh.NewClient(gh.WithURLs(&base, &base), gh.WithAuthToken(token), gh.WithUserAgent("the-loop"),
		gh.WithTimeout(requestTimeout), gh.WithDisableRateLimitCheck())
	if err != nil {
		return nil, fmt.Errorf("github.apiURL: %w", err)
	}
	return &Client{api: client, log: log, pace: rate.NewLimiter(9, 250), remaining: -1}, nil
}

// Remaining returns what is left of the token's hourly quota, once GitHub has said.
func (c *Client) Remaining() (requests int, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.remaining, c.remaining >= 0
}

// now returns the time on GitHub's clock, to within a second or so.
func (c *Client) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Round(0).Add(c.skew)
}

// leastInterval returns the shortest time between polls that GitHub has asked for.
func (c *Client) leastInterval() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pollInterval
}

// call makes a request, and makes it again after each wait that a rate limit imposes.
// A wait that would outlast the context is an error.
func call[T any](ctx context.Context, c *Client, request func() (T, *gh.Response, error)) (T, *gh.Response, error) {
	for {
		if err := c.awaitTurn(ctx); err != nil {
			var none T
			return none, nil, err
		}
		value, resp, err := request()
		if resp == nil || !c.observe(resp.Response, err) {
			return value, resp, err
		}
	}
}

func (c *Client) awaitTurn(ctx context.Context) error {
	for {
		c.mu.Lock()
		until := c.blockedUntil
		c.mu.Unlock()
		if !until.After(time.Now()) {
			return c.pace.Wait(ctx)
		}
		if deadline, ok := ctx.Deadline(); ok && deadline.Before(until) {
			return fmt.Errorf("the token is rate-limited until %s", until.Format(time.TimeOnly))
		}
		if err := pause(ctx, time.Until(until)); err != nil {
			return err
		}
	}
}

// observe takes in a response's headers, and reports whether a rate limit refused the request.
func (c *Client) observe(resp *http.Response, err error) (limited bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if date, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		c.skew = date.Sub(now)
	}
	if seconds, ok := number(resp, "X-Poll-Interval"); ok {
		c.pollInterval = time.Duration(seconds) * time.Second
	}
	remaining, metered := number(resp, "X-RateLimit-Remaining")
	if metered {
		c.remaining = remaining
	}
	retryAfter, told := number(resp, "Retry-After")
	reset, resets := number(resp, "X-RateLimit-Reset")
	exhausted := metered && remaining == 0
	limited = resp.StatusCode == http.StatusTooManyRequests ||
		resp.StatusCode == http.StatusForbidden && (told || exhausted || strings.Contains(strings.ToLower(err.Error()), "rate limit"))

	var wait time.Duration
	switch {
	case told && err != nil:
		wait = time.Duration(retryAfter) * time.Second
	case exhausted && resets:
		wait = time.Unix(int64(reset), 0).Sub(now.Add(c.skew))
	case limited:
		c.limitWait = min(max(2*c.limitWait, firstLimitWait), longestLimitWait)
		wait = c.limitWait
	default:
		c.limitWait = 0
		return false
	}
	if until := now.Add(max(wait, time.Second)); until.After(c.blockedUntil) {
		c.blockedUntil = until
		c.log.Info("GitHub asks us to wait", "until", until.Format(time.RFC3339), "status", resp.StatusCode)
	}
	return limited
}

func number(resp *http.Response, header string) (int, bool) {
	n, err := strconv.Atoi(resp.Header.Get(header))
	return n, err == nil && n >= 0
}

// Login returns whose token it is. It is empty for an app's token, which belongs to no user.
func (c *Client) Login(ctx context.Context) (string, error) {
	c.mu.Lock()
	self := c.self
	c.mu.Unlock()
	if self != "" {
		return self, nil
	}
	user, _, err := call(ctx, c, func() (*gh.User, *gh.Response, error) { return c.api.Users.Get(ctx, "") })
	if statusOf(err) == http.StatusForbidden {
		return "", nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.self = user.GetLogin()
	return c.self, err
}

// statusOf returns the HTTP status with which GitHub refused a request, or 0.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*gh.ErrorResponse](err); ok && refusal.Response != nil {
		return refusal.Response.StatusCode
	}
	return 0
}

// unavailable reports whether something is gone or closed to the token, so that asking again will not help.
func unavailable(err error) bool {
	status := statusOf(err)
	return status == http.StatusForbidden || status == http.StatusNotFound || status == http.StatusGone || status == http.StatusUnprocessableEntity
}

// explain adds what to do about a refusal.
func explain(err error) error {
	switch statusOf(err) {
	case http.StatusUnauthorized:
		return fmt.Errorf("%w; the token is wrong or has expired, so replace it and restart the daemon", err)
	case http.StatusForbidden, http.StatusNotFound:
		return fmt.Errorf("%w; check the repository's name and the token's access with: the-loop doctor", err)
	}
	return err
}

// pause waits for a while, unless the context ends first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
