package prompt

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/template"

	"the-loop/internal/harness"
	"the-loop/internal/home"
	"the-loop/internal/store"
)

//go:embed templates
var files embed.FS

// maxTemplateSize is far above any template that a person writes.
const maxTemplateSize = 256 << 10

func newTemplate(name string) *template.Template {
	return template.New(name).Funcs(template.FuncMap{
		"fence":     fence,
		"code":      code,
		"marker":    func() string { return harness.MarkerPrefix },
		"agentMark": func() string { return AgentMark },
	})
}

var builtIn = sync.OnceValue(func() *template.Template {
	return template.Must(newTemplate("").ParseFS(files, "templates/*.tmpl"))
})

// Renderer turns messages into text. It follows changes to the user's templates.
type Renderer struct {
	dir    string
	report func(error)

	mu        sync.Mutex
	overrides map[string]*override
}

// override is one version of a user's template.
type override struct {
	file     fs.FileInfo
	template *template.Template
	err      error
	reported sync.Once
}

// NewRenderer returns a Renderer that calls report once for each version of a template that fails.
func NewRenderer(dir home.Dir, report func(error)) *Renderer {
	return &Renderer{dir: dir.Path("templates"), report: report, overrides: map[string]*override{}}
}

// Render words a message. If the user's template fails, the built-in one stands in, so no event is lost.
func (r *Renderer) Render(m Message) (string, error) {
	if o := r.override(m.template()); o != nil {
		text, err := o.render(m)
		if err == nil {
			return text, nil
		}
		o.reported.Do(func() {
			r.report(fmt.Errorf("%s is not used until it is mended: %w", filepath.Join(r.dir, m.template()), err))
		})
	}
	return execute(builtIn().Lookup(m.template()), m)
}

// Problems tries each of the user's templates, and names any file that looks like one but is never read.
func Problems(dir home.Dir) (problems []error) {
	r := NewRenderer(dir, func(err error) { problems = append(problems, err) })
	subject := Subject{Item: "octo/repo#15", Number: 15, URL: "https://github.com/octo/repo/issues/15"}
	var names []string
	for _, m := range []Message{
		Task{Subject: subject, Title: "title", Body: "body"}, Comment{Subject: subject, Body: "body"},
		Review{Subject: subject, Body: "body"}, Inline{Subject: subject, Body: "body"},
		Checks{Subject: subject, Commit: "commit"}, Check{Name: "test"}, Approval{Subject: subject, Commit: "commit"},
	} {
		names = append(names, m.template())
		_, _ = r.Render(m) // Only what is reported matters.
	}
	entries, _ := os.ReadDir(r.dir) // With no folder there is nothing to check.
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == ".tmpl" && name[0] != '.' && !slices.Contains(names, name) {
			problems = append(problems, fmt.Errorf("%s is never read; the templates are %s", filepath.Join(r.dir, name), strings.Join(names, ", ")))
		}
	}
	return problems
}

func (r *Renderer) override(name string) *override {
	path := filepath.Join(r.dir, name)
	file, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if o := r.overrides[name]; o != nil && sameVersion(o.file, file) {
		return o
	}
	o := &override{file: file, err: err}
	if err == nil {
		o.template, o.err = parse(path, file)
	}
	r.overrides[name] = o
	return o
}

func sameVersion(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

func parse(path string, file fs.FileInfo) (*template.Template, error) {
	if !file.Mode().IsRegular() || file.Size() > maxTemplateSize {
		return nil, fmt.Errorf("a template is a plain file of at most %d KB", maxTemplateSize>>10)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("it holds NUL bytes; save it as UTF-8")
	}
	return newTemplate(file.Name()).Parse(text)
}

func (o *override) render(m Message) (string, error) {
	if o.err != nil {
		return "", o.err
	}
	return execute(o.template, m)
}

func execute(t *template.Template, m Message) (string, error) {
	var out boundedText
	if err := t.Execute(&out, m); err != nil {
		return "", err
	}
	if strings.TrimSpace(out.text.String()) == "" {
		return "", errors.New("it gives no text")
	}
	return strings.Trim(out.text.String(), "\n"), nil
}

// boundedText stops a template that gives more than a queue takes.
type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > store.MaxPromptSize {
		return 0, fmt.Errorf("%w: the limit is %d MB", store.ErrTooLarge, store.MaxPromptSize>>20)
	}
	return b.text.Write(p)
}
