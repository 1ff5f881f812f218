package webhook

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/home"
	"the-loop/internal/route"
	"the-loop/internal/store"
)

const (
	secret          = "It's a Secret to Everybody"
	name    v1.Name = "github-octo-repo-15"
	common          = `"repository":{"full_name":"octo/repo"},"sender":{"login":"octocat"}`
	labeled         = `{"action":"labeled","label":{"name":"the-loop: auto-execute"},"issue":{"number":15},` + common + `}`
	closed          = `{"action":"closed","issue":{"number":15},` + common + `}`
)

func commented(number int, body string) string {
	text, _ := json.Marshal(body)
	return fmt.Sprintf(`{"action":"created","issue":{"number":%d},"comment":{"body":%s},%s}`, number, text, common)
}

// faultyDisk refuses appends or replacements on request.
type faultyDisk struct {
	store.OSDisk
	refuse atomic.Value
}

func (d *faultyDisk) Append(path string, data []byte, sync bool) error {
	if d.refuse.Load() == "append" {
		return errors.Join(d.OSDisk.Append(path, data[:len(data)/2], false), syscall.ENOSPC)
	}
	return d.OSDisk.Append(path, data, sync)
}

func (d *faultyDisk) Replace(path string, data []byte) error {
	if d.refuse.Load() == "replace" {
		return syscall.ENOSPC
	}
	return d.OSDisk.Replace(path, data)
}

type fixture struct {
	testing.TB
	*receiver
	cfg  *config.Config
	disk faultyDisk

	mu       sync.Mutex
	observed []string
}

func newFixture(t testing.TB) *fixture {
	f, dir := &fixture{TB: t, cfg: config.Default()}, home.Dir(t.TempDir())
	f.cfg.Repositories = []config.Repository{{Name: "octo/repo"}}
	f.cfg.Routing.AuthorizedUsers = []string{"octocat"}
	f.must(store.Init(dir))
	st, err := store.Open(dir, store.Options{Disk: &f.disk})
	f.must(err)
	cfg := func() *config.Config { return f.cfg }
	observe := func(event string, outcome Outcome, _ time.Duration) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.observed = append(f.observed, event+" "+string(outcome))
	}
	f.receiver = New(Options{Secret: []byte(secret), Store: st, Router: route.New(st, cfg), Config: cfg, Log: logr.Discard(), Observe: observe}).(*receiver)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func sign(key, body string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(body))
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}

func signed(event, body string) *http.Request {
	req := httptest.NewRequest(http.MethodPost, "/gh-webhook", strings.NewReader(body))
	req.Header.Set("X-GitHub-Event", event)
	req.Header.Set("X-Hub-Signature-256", sign(secret, body))
	return req
}

func with(req *http.Request, header, value string) *http.Request {
	req.Header.Set(header, value)
	return req
}

func asForm(event, body string) *http.Request {
	return with(signed(event, "payload="+url.QueryEscape(body)), "Content-Type", "application/x-www-form-urlencoded")
}

func (f *fixture) do(req *http.Request) (status int, answer route.Result) {
	w := httptest.NewRecorder()
	f.ServeHTTP(w, req)
	if err := json.Unmarshal(w.Body.Bytes(), &answer); err != nil {
		f.Errorf("the answer %q is not JSON", w.Body)
	}
	return w.Code, answer
}

func (f *fixture) want(req *http.Request, status int, mention string) {
	f.Helper()
	if got, answer := f.do(req); got != status || !strings.Contains(answer.Message, mention) {
		f.Errorf("got %d %+v, want %d with %q", got, answer, status, mention)
	}
}

// queued reads a queue as another process would.
func (f *fixture) queued(name v1.Name) (texts []string) {
	st, err := store.Open(f.Store.Home(), store.Options{})
	f.must(err)
	f.must(st.Update(name, func(tx *store.Tx) error {
		for _, entry := range tx.Queue {
			text, err := tx.Text(entry.ID)
			f.must(err)
			texts = append(texts, text)
		}
		return nil
	}))
	return texts
}

func (f *fixture) trail() []v1.Event {
	events, _, err := f.Store.Events(store.EventFilter{}, -1)
	f.must(err)
	return events
}

// zeros is an endless body.
type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func streamed(body io.Reader) *http.Request {
	req := signed("issues", "")
	req.Body, req.ContentLength = io.NopCloser(body), -1
	return req
}

func TestEachRequestGetsItsAnswerWithAReason(t *testing.T) {
	t.Parallel()
	const signature = "X-Hub-Signature-256"
	announced := signed("issues", "")
	announced.ContentLength = maxBody + 1
	for title, c := range map[string]struct {
		req               *http.Request
		status            int
		mention, observed string
	}{
		"JSON":                {signed("issues", labeled), 202, "", "issues accepted"},
		"a form":              {asForm("issues", labeled), 202, "", "issues accepted"},
		"JSON called a form":  {with(signed("issues", labeled), "Content-Type", "application/x-www-form-urlencoded"), 202, "", "issues accepted"},
		"ping":                {signed("ping", `{"zen":"z"}`), 200, "ping", "ping ignored"},
		"another event":       {signed("star", `{"action":"created","state":{}}`), 200, "star.created", "other ignored"},
		"another user":        {signed("issues", strings.Replace(labeled, "octocat", "stranger", 1)), 200, "authorizedUsers", "issues ignored"},
		"another repository":  {signed("issues", strings.Replace(labeled, "octo/repo", "octo/x", 1)), 200, "config.yaml", "issues ignored"},
		"no signature":        {with(signed("issues", labeled), signature, ""), 401, "missing", "unverified unauthorized"},
		"a wrong secret":      {with(signed("issues", "[]"), signature, sign("wrong", "[]")), 401, "secret", "unverified unauthorized"},
		"an array":            {signed("issues", "[]"), 400, "object", "issues invalid"},
		"null":                {signed("issues", "null"), 400, "object", "issues invalid"},
		"cut JSON":            {signed("issues", labeled[:30]), 400, "cannot be read", "issues invalid"},
		"deep JSON":           {signed("issues", `{"a":`+strings.Repeat("[", 1e5)), 400, "depth", "issues invalid"},
		"a wrong type":        {signed("issues", `{"issue":{"number":"15"}}`), 400, "issue.number", "issues invalid"},
		"invalid UTF-8":       {signed("issue_comment", strings.Replace(commented(15, "@"), "@", "\xff", 1)), 400, "UTF-8", "issue_comment invalid"},
		"a form's bad UTF-8":  {asForm("issues", "{\"a\":\"\xff\"}"), 400, "UTF-8", "issues invalid"},
		"a form, no payload":  {with(signed("issues", "a=b"), "Content-Type", "application/x-www-form-urlencoded"), 400, "payload field", "issues invalid"},
		"a path for a name":   {signed("issues", strings.Replace(labeled, "octo/repo", "octo/..", 1)), 400, "full_name", "issues invalid"},
		"no number":           {signed("issue_comment", commented(0, "x")), 400, "number", "issue_comment invalid"},
		"no event header":     {signed("", labeled), 400, "X-GitHub-Event", "other invalid"},
		"announced too large": {announced, 413, "25 MB", "unverified invalid"},
		"endless":             {streamed(zeros{}), 413, "25 MB", "unverified invalid"},
		"GET":                 {httptest.NewRequest(http.MethodGet, "/gh-webhook", nil), 405, "POST", "unverified invalid"},
		"another path":        {httptest.NewRequest(http.MethodPost, "/metrics", nil), 404, "webhook.path", "unverified invalid"},
		// The example in GitHub's docs: its signature passes, and then it is no JSON.
		"GitHub's test vector": {
			with(signed("ping", "Hello, World!"), signature, "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"),
			400, "object", "ping invalid",
		},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.want(c.req, c.status, c.mention)
			if !slices.Equal(f.observed, []string{c.observed}) {
				t.Errorf("observed %q, want %q", f.observed, c.observed)
			}
			if recorded := len(f.trail()) > 0; recorded == strings.HasPrefix(c.observed, Unverified) {
				t.Errorf("in the trail: %v", recorded)
			}
			if stored := len(f.queued(name)) > 0; stored != (c.status == http.StatusAccepted) {
				t.Errorf("stored: %v", stored)
			}
		})
	}
}

func TestAnEmptySecretLetsNobodyIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.bodies.secret = nil
	f.want(with(signed("issues", labeled), "X-Hub-Signature-256", sign("", labeled)), 401, "secret")
}

func TestWhatTheDiskRefusesGets503AndCanBeRedelivered(t *testing.T) {
	t.Parallel()
	for _, write := range []string{"append", "replace"} {
		f := newFixture(t)
		label := func() *http.Request { return with(signed("issues", labeled), "X-GitHub-Delivery", "one") }
		f.disk.refuse.Store(write)
		f.want(label(), 503, "redeliver")
		if specs, _ := f.Store.SpecNames(); len(specs) > 0 || len(f.queued(name)) > 0 {
			t.Errorf("a refused %s left something behind", write)
		}
		f.disk.refuse.Store("")
		f.want(label(), 202, "")
		f.want(label(), 200, "taken before")
	}
}

func TestAFullQueueRefusesClearlyButTakesAClose(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.cfg.Limits.MaxQueued = 1
	f.want(signed("issues", labeled), 202, "")
	f.want(signed("issue_comment", commented(15, "hello")), 429, "limits.maxQueued")
	if last := f.trail()[len(f.trail())-1]; last.Type != v1.EventRefused || last.Reason != route.ReasonQueueFull {
		t.Errorf("recorded %+v", last)
	}
	f.want(signed("issues", closed), 202, "")
}

func TestBodiesOfEverySizeArriveWhole(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.want(signed("issues", labeled), 202, "")
	around := len(commented(15, ""))
	for i, size := range []int{bufferSize - around - 1, bufferSize - around, bufferSize - around + 1, 2 << 20} {
		body := strings.Repeat("0123456", size)[:size]
		f.want(signed("issue_comment", commented(15, body)), 202, "")
		if !strings.Contains(f.queued(name)[i+1], "\n"+body+"\n") {
			t.Errorf("a comment of %d bytes was changed", size)
		}
	}
	f.bodies.spoolLimit = bufferSize
	large := commented(15, strings.Repeat("x", 3*bufferSize))
	f.want(signed("issue_comment", large), 503, "redeliver")
	f.want(streamed(strings.NewReader(large)), 401, "secret")
	f.want(signed("issue_comment", commented(15, "small")), 202, "")
	if left := f.bodies.spooled.Load(); left != 0 {
		t.Errorf("%d bytes are still counted as spooled", left)
	}
}

// It is not parallel, because it counts all that the process allocates.
func TestLargeUnsignedBodiesStayOutOfMemory(t *testing.T) {
	const senders, size = 20, 4 << 20
	f := newFixture(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var wg sync.WaitGroup
	for range senders {
		wg.Go(func() { f.want(streamed(io.LimitReader(zeros{}, size)), 401, "secret") })
	}
	wg.Wait()
	runtime.ReadMemStats(&after)
	if grew := after.TotalAlloc - before.TotalAlloc; grew > size {
		t.Errorf("%d bodies of %d bytes allocated %d", senders, size, grew)
	}
	files, err := os.ReadDir(f.bodies.dir)
	if err != nil || slices.ContainsFunc(files, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), ".body") }) {
		t.Errorf("state/ holds %v (%v)", files, err)
	}
}

func (f *fixture) serve(tune func(*http.Server)) *httptest.Server {
	server := httptest.NewUnstartedServer(nil)
	server.Config = Server("", f.receiver)
	tune(server.Config)
	server.Start()
	f.Cleanup(server.Close)
	return server
}

func post(server *httptest.Server, event, signature string, body io.Reader) (status int, err error) {
	req, _ := http.NewRequest(http.MethodPost, server.URL+"/gh-webhook", body)
	resp, err := server.Client().Do(with(with(req, "X-GitHub-Event", event), "X-Hub-Signature-256", signature))
	if err != nil {
		return 0, err
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode, cmp.Or(err, resp.Body.Close())
}

func TestASenderThatStallsIsCutOff(t *testing.T) {
	t.Parallel()
	server := newFixture(t).serve(func(s *http.Server) { s.ReadTimeout /= 100 })
	stalled, writer := io.Pipe()
	defer writer.Close()
	if status, err := post(server, "issues", sign(secret, ""), io.MultiReader(strings.NewReader("{"), stalled)); status != http.StatusRequestTimeout {
		t.Errorf("got %d, %v", status, err)
	}
}

// BenchmarkIntake has 20 senders post 25 KB comments to a session each, over real connections to a real disk.
func BenchmarkIntake(b *testing.B) {
	const senders = 20
	f := newFixture(b)
	f.cfg.Limits.MaxQueued = b.N + 1
	server := f.serve(func(*http.Server) {})
	server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = senders
	unused := strings.Repeat(`"followers_url":"https://api.github.com/users/octocat/followers",`, 380)
	for i := range senders {
		f.want(signed("issues", strings.Replace(labeled, "15", fmt.Sprint(i+1), 1)), 202, "")
	}
	b.ResetTimer()
	var wg sync.WaitGroup
	var sent atomic.Int64
	for i := range senders {
		body := []byte("{" + unused + commented(i+1, "hello")[1:])
		wg.Go(func() {
			for sent.Add(1) <= int64(b.N) {
				if status, err := post(server, "issue_comment", sign(secret, string(body)), bytes.NewReader(body)); status != http.StatusAccepted {
					b.Errorf("got %d, %v", status, err)
				}
			}
		})
	}
	wg.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}
