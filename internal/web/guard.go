package web

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"the-loop/config"
)

const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"frame-src 'self'; base-uri 'self'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// guard stands before every route.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", pagePolicy)
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if status, why := refusal(s.config().Web, r); status != 0 {
			s.log.V(1).Info("refused a request", "why", why)
			http.Error(w, why, status)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// refusal returns the status and the words with which to refuse a request, or 0.
func refusal(web config.Web, r *http.Request) (status int, why string) {
	writes := r.Method != http.MethodGet && r.Method != http.MethodHead
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	switch {
	case !allowedHost(web, r.Host):
		return http.StatusForbidden, fmt.Sprintf("%q is not a name of this page; if it should be, add it to web.allowedHosts in config.yaml", hostname(r.Host))
	case origin == "" && (writes || r.Header.Get("Upgrade") != ""):
		return http.StatusForbidden, "this request needs an Origin header that names this page"
	case origin != "" && !ownOrigin(web, origin, r.Host):
		return http.StatusForbidden, fmt.Sprintf("requests from %q are refused; if that is this page behind a proxy, set web.url in config.yaml", origin)
	case (site == "cross-site" || site == "same-site") && strings.HasPrefix(r.URL.Path, "/api/"):
		return http.StatusForbidden, "another site may link to a page, but may not call the API"
	case r.URL.RawQuery != "":
		return http.StatusBadRequest, "this address takes no arguments; remove everything from the ? on"
	case writes && web.ReadOnly:
		return http.StatusForbidden, "nothing can be changed from here, because web.readOnly is on"
	}
	return 0, ""
}

// allowedHost is what defeats DNS rebinding, where another site's name comes to point at this listener.
// The port says nothing about that, and a tunnel may change it.
func allowedHost(web config.Web, host string) bool {
	name := hostname(host)
	address, err := netip.ParseAddr(name)
	if name == "localhost" || err == nil && address.IsLoopback() {
		return true
	}
	named := func(allowed string) bool { return hostname(allowed) == name }
	page, err := url.Parse(web.URL)
	return name != "" && !address.IsUnspecified() &&
		(slices.ContainsFunc(web.AllowedHosts, named) || named(web.Listen) || err == nil && named(page.Host))
}

func hostname(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.Trim(host, "[]"))
}

// ownOrigin counts the port: another port of this host is another program, such as an agent's own test server.
func ownOrigin(web config.Web, origin, host string) bool {
	if strings.EqualFold(origin, "http://"+host) || strings.EqualFold(origin, "https://"+host) {
		return true
	}
	page, err := url.Parse(web.URL)
	return err == nil && page.Host != "" && strings.EqualFold(origin, page.Scheme+"://"+page.Host)
}

// invited reports whether the browser vouches that a person, and not another site or a prefetch, asked
// for a page. Only then may the page wake an agent or attach to it without a click.
func invited(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "none" || site == "same-origin") && r.Header.Get("Sec-Purpose") == ""
}
