package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Access says who may use the API.
type Access struct {
	// Token, if set, must come with every request but the probes and the console's own files.
	Token string
	// ReadToken, beside Token, allows queries only.
	ReadToken string
	// Hosts are the domain names under which a server with no token may be reached.
	Hosts []string
}

func (a Access) guard(next http.Handler) http.Handler {
	sameOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch host := (&url.URL{Host: r.Host}).Hostname(); {
		case r.URL.Path == "/healthz" || r.URL.Path == "/readyz":
			next.ServeHTTP(w, r)
		case sameOrigin.Check(r) != nil:
			writeProblem(w, http.StatusForbidden, "a page on another site may not write to Corvid")
		case a.Token == "" && !a.knows(host):
			writeProblem(w, http.StatusForbidden, fmt.Sprintf("this server has no token, so it does not answer to the name %q; start it with --token or --allow-host", host))
		case isConsole(r):
			next.ServeHTTP(w, r)
		case a.ReadToken != "" && presents(r, a.ReadToken) && !onlyReads(r):
			writeProblem(w, http.StatusForbidden, "this token is read-only; writes, explanations, rejected records, erasure and backups need the other")
		case a.Token != "" && !presents(r, a.Token) && (a.ReadToken == "" || !presents(r, a.ReadToken)):
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeProblem(w, http.StatusUnauthorized, "the token is missing or wrong; send the header Authorization: Bearer TOKEN")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// onlyReads allows explain only as false, so that no other spelling of true can slip past.
func onlyReads(r *http.Request) bool {
	explains := r.URL.Query().Has("explain") && !slices.Equal(r.URL.Query()["explain"], []string{"false"})
	return r.URL.Path == "/v1/scores" || r.Method == http.MethodGet && r.URL.Path != "/v1/backup" && r.URL.Path != rejectedPath && !explains
}

// knows refuses public domain names: any site can point its own at a user's
// loopback, and the browser would then let its pages read the answers.
func (a Access) knows(host string) bool {
	_, notAddress := netip.ParseAddr(host)
	return notAddress == nil || !strings.Contains(host, ".") || slices.ContainsFunc(a.Hosts, func(allowed string) bool { return strings.EqualFold(allowed, host) })
}

func presents(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Digests have one length, so the comparison's time tells nothing.
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
