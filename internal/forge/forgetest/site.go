// Package forgetest has a repository on each kind of forge: on a real Gitea, and on stand-ins for GitHub and GitLab.
//
// Each has the same people. Dev owns the repository, Bot has Pawl's token and can write, and Ext can only read.
package forgetest

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"pawl/internal/forge"
	"pawl/internal/forge/gitea"
	"pawl/internal/forge/github"
	"pawl/internal/forge/gitlab"
	"pawl/internal/testenv"
)

// The people.
const (
	Dev = "dev"
	Bot = "bot"
	Ext = "ext"
)

// Label exists in every repository.
const Label = "pawl"

// People do what Pawl does not. A failure ends the test.
type People interface {
	Open(user, title, body string) int
	Label(user string, number int)
	Edit(user string, number int, body string)
	Comment(user string, on forge.Thread, body string)
	// Review asks for changes, with a comment on the first line of a file.
	Review(user string, number int, path, body string)
	Status(commit, state string)
	// AllowOnly makes one way to merge the only one, and reports whether the forge has that way.
	AllowOnly(style MergeStyle) bool
	Merge(number int)
	Close(number int)
}

// Exchange is one call of the API.
type Exchange struct {
	// Pattern is the route, on a stand-in.
	Method, Pattern   string
	URL               *url.URL
	Request, Response []byte
}

// Fault is an answer in place of the forge's own, to requests whose method and last part of the path are Call, as in "GET /issues".
type Fault struct {
	Call   string
	Status int
	// After lets the forge act first, as when an answer is lost.
	After  bool
	Header http.Header
	// Meanwhile is called while such a request waits. It needs no Status.
	Meanwhile func()
}

// Site is an empty repository, behind a server that records calls and can spoil them.
type Site struct {
	People
	forge.Endpoint
	Kind string

	mu        sync.Mutex
	exchanges []Exchange
	fault     Fault
}

func newSite(tb testing.TB, kind, project, token string, backend http.Handler) *Site {
	tb.Helper()
	s := &Site{Kind: kind}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, backend) }))
	tb.Cleanup(server.Close)
	s.Endpoint = forge.Endpoint{URL: server.URL, Project: project, Token: token, Client: forge.NewClient()}
	return s
}

func (s *Site) serve(w http.ResponseWriter, r *http.Request, backend http.Handler) {
	s.mu.Lock()
	fault := s.fault
	s.mu.Unlock()
	matches := r.Method+" /"+path.Base(r.URL.Path) == fault.Call
	if matches && fault.Meanwhile != nil {
		fault.Meanwhile()
	}
	spoilt := matches && fault.Status != 0
	request, _ := io.ReadAll(r.Body) // A client that has gone sends less.
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(request)), int64(len(request)), nil
	answer := httptest.NewRecorder()
	if !spoilt || fault.After {
		backend.ServeHTTP(answer, r)
	}
	if !strings.Contains(r.URL.Path, ".git/") {
		s.mu.Lock()
		s.exchanges = append(s.exchanges, Exchange{r.Method, r.Pattern, r.URL, request, answer.Body.Bytes()})
		s.mu.Unlock()
	}
	if spoilt {
		maps.Copy(w.Header(), fault.Header)
		w.WriteHeader(fault.Status)
		return
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // A client may have gone.
}

// Fail sets the one fault. The zero Fault ends it.
func (s *Site) Fail(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = f
}

// Exchanges returns the calls so far.
func (s *Site) Exchanges() []Exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.exchanges)
}

// Remote is the repository's address for git.
func (s *Site) Remote() string { return s.URL + "/" + s.Project + ".git" }

// RemoteWithToken is [Site.Remote] for people's own pushes.
func (s *Site) RemoteWithToken() string {
	return strings.Replace(s.Remote(), "://", "://"+Bot+":"+s.Token+"@", 1)
}

// Adapter returns Pawl's adapter for the site.
func (s *Site) Adapter(tb testing.TB) (f forge.Forge) {
	tb.Helper()
	var err error
	switch s.Kind {
	case "github":
		f, err = github.New(s.Endpoint)
	case "gitlab":
		f, err = gitlab.New(s.Endpoint)
	default:
		f, err = gitea.New(s.Endpoint)
	}
	testenv.Must(tb, err)
	return f
}

// Each runs a test for every kind of forge, with a way to make repositories there.
func Each(t *testing.T, test func(t *testing.T, newSite func(testing.TB) *Site)) {
	t.Helper()
	t.Run("github", func(t *testing.T) { test(t, GitHub) })
	t.Run("gitlab", func(t *testing.T) { test(t, GitLab) })
	t.Run("gitea", func(t *testing.T) { test(t, StartGitea(t).NewSite) })
}
