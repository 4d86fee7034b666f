package forgetest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/forge"
	"pawl/internal/testenv"
)

const standInToken = "forge-token-0123456789"

// standIn is what GitHub's stand-in and GitLab's have in common: a real git server, and the rest in memory.
type standIn struct {
	*http.ServeMux
	tb        testing.TB
	kind, dir string

	mu       sync.Mutex
	items    []*item
	statuses map[string]string
	notes    int
	// style is the only way to merge, if it is set.
	style MergeStyle
}

// item is an issue or, with a branch, a pull request. They share their numbers.
type item struct {
	number                      int
	title, body, author         string
	closed, labelled, draft     bool
	created, updated            time.Time
	notes                       []note
	branch, target, head, merge string
}

// note is anything that happened to an item.
type note struct {
	id                       int
	kind, author, body, path string
	at                       time.Time
}

func id(user string) int { return slices.Index([]string{Dev, Bot, Ext}, user) + 1 }

func newStandIn(tb testing.TB, kind string, routes func(*standIn)) *Site {
	tb.Helper()
	s := &standIn{ServeMux: http.NewServeMux(), tb: tb, kind: kind, dir: testenv.Dir(tb, nil), statuses: map[string]string{}}
	testenv.Sh(tb, s.dir, "git init -q --bare -b main dev/shop.git")
	program, err := exec.LookPath("git")
	testenv.Must(tb, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: append(testenv.Env(), "GIT_PROJECT_ROOT="+s.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=bot")}
	// The repository is private, so that even a fetch needs the token.
	s.HandleFunc("/dev/shop.git/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != standInToken {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	routes(s)
	site := newSite(tb, kind, "dev/shop", standInToken, s)
	site.People = s
	return site
}

// call is one request to the API.
type call struct {
	*http.Request
	w    http.ResponseWriter
	body gjson.Result
	// item is the one that the path names.
	item *item
}

// route serves a handler's result as JSON. A number is a status.
func (s *standIn) route(pattern string, handler func(call) any) {
	s.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		body, _ := io.ReadAll(r.Body) // It is in memory.
		c := call{Request: r, w: w, body: gjson.ParseBytes(body)}
		number, err := strconv.Atoi(r.PathValue("issue_number") + r.PathValue("pull_number"))
		var result any = http.StatusNotFound
		switch {
		case r.Header.Get("Authorization") != "Bearer "+standInToken && r.Header.Get("Private-Token") != standInToken:
			result = http.StatusUnauthorized
		case len([]rune(c.body.Get("body").Str)) > 65536:
			result = http.StatusUnprocessableEntity
		case err != nil:
			result = handler(c)
		case number >= 1 && number <= len(s.items):
			c.item = s.items[number-1]
			result = handler(c)
		}
		if status, ok := result.(int); ok {
			w.WriteHeader(status)
			result = object{"message": http.StatusText(status)}
		}
		_ = json.NewEncoder(w).Encode(result) // It is in memory.
	})
}

// page renders the part of a list that a call asks for, and links to the next as both forges do.
func page[T any](c call, all []T, keep func(T) bool, render func(T) object) []object {
	all = slices.DeleteFunc(slices.Clone(all), func(t T) bool { return !keep(t) })
	query := c.URL.Query()
	number, _ := strconv.Atoi(query.Get("page")) // The first has none.
	size, _ := strconv.Atoi(query.Get("per_page"))
	number, size = max(number, 1), min(max(size, 20), 100)
	rendered := []object{}
	for _, t := range all[min(len(all), (number-1)*size):min(len(all), number*size)] {
		rendered = append(rendered, render(t))
	}
	if number*size < len(all) {
		query.Set("page", strconv.Itoa(number+1))
		c.w.Header().Set("X-Next-Page", query.Get("page"))
		c.w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, c.Host, c.URL.EscapedPath(), query.Encode()))
	}
	return rendered
}

func ofKind(kinds ...string) func(note) bool {
	return func(n note) bool { return slices.Contains(kinds, n.kind) }
}

// list returns the issues or the pull requests that a call's filters leave, newest first.
func (s *standIn) list(c call, author string, keep func(*item) bool, render func(*item) object) []object {
	newest, query := slices.Clone(s.items), c.URL.Query()
	slices.Reverse(newest)
	return page(c, newest, func(i *item) bool {
		state := query.Get("state")
		return keep(i) && (state == "all" || i.closed == (state == "closed")) &&
			(!query.Has("labels") || i.labelled && query.Get("labels") == Label) && (!query.Has(author) || query.Get(author) == i.author)
	}, render)
}

func (s *standIn) git(script string) string {
	return strings.TrimSpace(testenv.Sh(s.tb, s.dir+"/dev/shop.git", script))
}

// tip is the head of a pull request, which follows its branch while it is open.
func (s *standIn) tip(i *item) string {
	if !i.closed {
		i.head = s.git("git rev-parse -q --verify 'refs/heads/" + i.branch + "' || true")
	}
	return i.head
}

func (s *standIn) add(i *item) *item {
	s.items = append(s.items, i)
	i.number, i.created, i.updated = len(s.items), time.Now().Truncate(time.Second), time.Now().Truncate(time.Second)
	return i
}

// propose returns nil for a second pull request from one branch, or for one from no branch.
func (s *standIn) propose(i *item) *item {
	if s.tip(i) == "" || slices.ContainsFunc(s.items, func(other *item) bool { return other.branch == i.branch && !other.closed }) {
		return nil
	}
	return s.add(i)
}

func (s *standIn) note(i *item, n note) note {
	s.notes++
	n.id, n.at = s.notes, time.Now().Truncate(time.Second)
	i.notes, i.updated = append(i.notes, n), n.at
	return n
}

func (s *standIn) edit(i *item, title, body gjson.Result, state string) {
	if title.Exists() {
		i.title = title.Str
	}
	if body.Exists() {
		i.body = body.Str
	}
	if state != "" {
		i.closed = strings.HasPrefix(state, "close")
	}
}

func (s *standIn) as(number int, act func(*item)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	act(s.items[number-1])
}

func (s *standIn) Open(user, title, body string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(&item{title: title, body: body, author: user}).number
}

func (s *standIn) Label(user string, number int) {
	s.as(number, func(i *item) { i.labelled = s.note(i, note{kind: "labeled", author: user}).id > 0 })
}

func (s *standIn) Edit(user string, number int, body string) {
	s.as(number, func(i *item) { i.body = s.note(i, note{kind: "edited", author: user, body: body}).body })
}

func (s *standIn) Comment(user string, on forge.Thread, body string) {
	s.as(on.Number, func(i *item) { s.note(i, note{kind: "comment", author: user, body: body}) })
}

func (s *standIn) Review(user string, number int, path, body string) {
	s.as(number, func(i *item) { s.note(i, note{kind: "review", author: user, body: body, path: path}) })
}

func (s *standIn) Status(commit, state string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.statuses[commit] = state
}

func (s *standIn) Close(number int) { s.as(number, func(i *item) { i.closed = true }) }
