package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"time"
)

//go:embed page/index.html
var index string

//go:embed page/*.js page/*.css page/*.svg
var assets embed.FS

// servePage serves the one document behind the list and every session. It holds nothing of a user's.
func servePage(w http.ResponseWriter, r *http.Request) {
	// Every address in the page is relative to its root, so that a proxy may put it under a path.
	root := "./" + strings.Repeat("../", strings.Count(r.URL.EscapedPath(), "/")-1)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = strings.NewReplacer("{{root}}", root, "{{invited}}", strconv.FormatBool(invited(r))).WriteString(w, index)
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	content, err := fs.ReadFile(assets, "page/"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	serveCacheable(w, r, name, content)
}

// serveCacheable lets a browser keep content, provided that it asks each time whether that is still right.
func serveCacheable(w http.ResponseWriter, r *http.Request, name string, content []byte) {
	sum := sha256.Sum256(content)
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sum[:12]))
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
