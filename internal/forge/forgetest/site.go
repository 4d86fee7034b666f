// Package forgetest provides test repositories on each kind of forge: on a real Gitea server, and on fakes of GitHub
// and GitLab. Every repository has the same three accounts.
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
	"pawl/internal/forge/httpcache"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// The accounts.
const (
	// Dev owns the repository.
	Dev = "dev"
	// Bot has Pawl's token, and write access.
	Bot = "bot"
	// Ext is an external user who can only read.
	Ext = "ext"
)

// Label exists in every repository.
const Label = "pawl"

// WorkflowPath and Workflow are the file that makes Gitea run the job "build" on each push.
const (
	WorkflowPath = ".gitea/workflows/ci.yml"
	Workflow     = "name: ci\non: push\njobs: {build: {runs-on: test, steps: [run: make]}}\n"
)

// Users performs the actions of maintainers, visitors and CI on a repository. Any error fails the test.
type Users interface {
	// Open opens an issue and returns its number.
	Open(user, title, body string) int
	// Label adds [Label] to an issue, again if the issue already has it.
	Label(user string, number int)
	// Tag adds another label to an issue.
	Tag(number int, label string)
	// Assign makes a user the only assignee of an issue.
	Assign(number int, user string)
	// Attach uploads a file, and adds it to the description of the user's issue or, if comment is set, to a new comment.
	Attach(user string, number int, comment, name string, content []byte)
	// Propose opens a pull request for a branch that has been pushed.
	Propose(user, branch, body string) int
	// Settings returns the reviewers, assignees and labels of a pull request, each sorted.
	Settings(number int) run.PullSettings
	// Edit replaces the body of an issue.
	Edit(user string, number int, body string)
	Comment(user string, on forge.Thread, body string)
	// Review requests changes, with a comment on the first line of a file.
	Review(user string, number int, path, body string)
	// Status sets the CI result of a commit to "pending", "success" or "failure".
	Status(commit, state string)
	// Job ends the job "build" of the forge's own CI on a commit, with a log. A log that is not empty means a failure.
	// On Gitea, the commit must have the file [Workflow].
	Job(commit, log string)
	// MakeReadOnly takes the right to push from Pawl's account.
	MakeReadOnly()
	// RequireCurrent sets the rule that a pull request must be up to date with the branch main.
	RequireCurrent()
	// UpdateBranch presses the button that merges the target into a pull request.
	UpdateBranch(number int)
	// AllowOnly disables every other merge style, and reports whether the forge supports this one.
	AllowOnly(style MergeStyle) bool
	Merge(number int)
	Close(number int)
}

// Exchange is one API request with its response.
type Exchange struct {
	Method string
	// Pattern is the route that handled the request. Only the fakes set it.
	Pattern           string
	URL               *url.URL
	Request, Response []byte
}

// Failure replaces the forge's response to certain requests.
type Failure struct {
	// Call selects requests by their method and the last element of their path, as in "GET /issues".
	// "*" selects all requests.
	Call string
	// Status is the status to respond with. If it is zero, the forge's own response is sent.
	Status int
	// After lets the forge handle the request first, which simulates a lost response.
	After  bool
	Header http.Header
	// Meanwhile is called while a selected request waits.
	Meanwhile func()
}

// Site is an empty repository behind a proxy that records requests and can make them fail.
type Site struct {
	Users
	forge.Endpoint
	// Kind is "github", "gitlab" or "gitea".
	Kind string

	// OwnerToken is the token of the repository's owner. It is set only on Gitea.
	OwnerToken string

	mu        sync.Mutex
	exchanges []Exchange
	failure   Failure
}

func newSite(tb testing.TB, kind, project, token string, backend http.Handler) *Site {
	tb.Helper()
	s := &Site{Kind: kind}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.serve(w, r, backend)
	}))
	tb.Cleanup(server.Close)
	s.Endpoint = forge.Endpoint{URL: server.URL, Project: project, Token: token, Client: forge.NewClient()}
	return s
}

func (s *Site) serve(w http.ResponseWriter, r *http.Request, backend http.Handler) {
	s.mu.Lock()
	failure := s.failure
	s.mu.Unlock()
	matches := r.Method+" /"+path.Base(r.URL.Path) == failure.Call || failure.Call == "*"
	if matches && failure.Meanwhile != nil {
		failure.Meanwhile()
	}
	failing := matches && failure.Status != 0
	request, _ := io.ReadAll(r.Body) // The body is incomplete if the client has disconnected.
	r.Body = io.NopCloser(bytes.NewReader(request))
	r.ContentLength = int64(len(request))
	r.TransferEncoding = nil
	reply := httptest.NewRecorder()
	if !failing || failure.After {
		backend.ServeHTTP(reply, r)
	}
	if !strings.Contains(r.URL.Path, ".git/") {
		s.mu.Lock()
		s.exchanges = append(s.exchanges, Exchange{r.Method, r.Pattern, r.URL, request, reply.Body.Bytes()})
		s.mu.Unlock()
	}
	if failing {
		maps.Copy(w.Header(), failure.Header)
		w.WriteHeader(failure.Status)
		return
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // The client may have disconnected.
}

// Fail replaces the active failure. The zero Failure restores normal responses.
func (s *Site) Fail(f Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = f
}

// Exchanges returns the API requests so far.
func (s *Site) Exchanges() []Exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.exchanges)
}

// Remote returns the repository's git URL.
func (s *Site) Remote() string { return s.URL + "/" + s.Project + ".git" }

// RemoteWithToken is like [Site.Remote], with credentials so that a test can push.
func (s *Site) RemoteWithToken() string {
	return strings.Replace(s.Remote(), "://", "://"+Bot+":"+s.Token+"@", 1)
}

// UseCache makes later adapters keep their responses in a directory, as those of a new process would.
func (s *Site) UseCache(dir string) {
	s.Client = forge.NewClient()
	s.Client.Transport = httpcache.Transport{
		Next:      s.Client.Transport,
		Dir:       dir,
		HasSecret: func(string) bool { return false },
	}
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

// Each runs a subtest for every kind of forge, and passes it a function that creates repositories on that forge.
func Each(t *testing.T, test func(t *testing.T, newSite func(testing.TB) *Site)) {
	t.Helper()
	t.Run("github", func(t *testing.T) { test(t, GitHub) })
	t.Run("gitlab", func(t *testing.T) { test(t, GitLab) })
	t.Run("gitea", func(t *testing.T) { test(t, StartGitea(t).NewSite) })
}
