package forgetest

import (
	"bytes"
	"crypto/sha256"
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
	"pawl/internal/run"
	"pawl/internal/testenv"
)

const fakeToken = "forge-token-0123456789"

// fake is the state that the fakes of GitHub and GitLab share. It serves a real git repository, and keeps everything
// else in memory. It implements [Users].
type fake struct {
	*http.ServeMux
	tb   testing.TB
	kind string
	// dir contains the bare repository.
	dir string

	mu    sync.Mutex
	items []*item
	// statuses maps commits to CI results.
	statuses   map[string]string
	lastNoteID int
	// style is the only merge style that is allowed, if it is set.
	style MergeStyle
	// uploads maps the end of each upload's path to its content.
	uploads map[string][]byte
	// jobs holds every job of the forge's own CI. A job's ID is its index plus one.
	jobs []job
	// requiresCurrent means that a pull request must be up to date with its target.
	requiresCurrent bool
	// url is the site's.
	url string

	policy Policy
	app    app
	runs   []startedRun
	// counted is the number of requests that have counted against the rate limit.
	counted int
	// readOnly means that Pawl's account may not push.
	readOnly, hasFork bool
}

// item is an issue, or a pull request if it has a branch. Both are numbered in one sequence.
type item struct {
	number                       int
	title, body, author          string
	closed, draft                bool
	confidential, queued, inFork bool
	labels, assignees, reviewers []string
	created, updated, merged     time.Time
	notes                        []note
	branch, target, head, merge  string
}

// note is an entry in an item's timeline.
type note struct {
	id int
	// kind is "comment", "review", "reply", "approval", "objection", "edited" or "labeled".
	kind               string
	author, body, path string
	// replyTo is the first note of the thread that a reply is in.
	replyTo  int
	resolved bool
	at       time.Time
}

var accounts = []string{Dev, Bot, Ext, Coverage}

func userID(user string) int { return slices.Index(accounts, user) + 1 }

func newFake(tb testing.TB, kind string, routes func(*fake)) *Site {
	tb.Helper()
	s := &fake{ServeMux: http.NewServeMux(), tb: tb, kind: kind, dir: testenv.Dir(tb, nil), statuses: map[string]string{}}
	testenv.Sh(tb, s.dir, "git init -q --bare -b main dev/shop.git")
	program, err := exec.LookPath("git")
	testenv.Must(tb, err)
	backend := &cgi.Handler{
		Path: program,
		Args: []string{"http-backend"},
		Env:  append(testenv.Env(), "GIT_PROJECT_ROOT="+s.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=bot"),
	}
	// The repository is private, so that even a fetch needs the token.
	serveGit := func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		s.mu.Lock()
		isKnown := password == fakeToken || user == "x-access-token" && s.app.isCurrent(password)
		isRefused := s.readOnly && strings.HasPrefix(r.URL.Path, "/dev/") && strings.Contains(r.RequestURI, "receive-pack")
		s.mu.Unlock()
		switch {
		case !isKnown:
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		case isRefused:
			w.WriteHeader(http.StatusForbidden)
		default:
			backend.ServeHTTP(w, r)
		}
	}
	s.HandleFunc("/dev/shop.git/", serveGit)
	s.HandleFunc("/"+forkPath+".git/", serveGit)
	routes(s)
	site := newSite(tb, kind, "dev/shop", fakeToken, s)
	site.Users, s.url, s.uploads = s, site.URL, map[string][]byte{}
	return site
}

// call is one request to the API.
type call struct {
	*http.Request
	w    http.ResponseWriter
	body gjson.Result
	// item is the issue or pull request whose number is in the path.
	item *item
}

// reply is a response with a status of its own.
type reply struct {
	status int
	body   any
}

func errorReply(status int, message string) reply { return reply{status, object{"message": message}} }

// route serves a handler's result as JSON. The result may also be a reply, or an int, which is an error status.
func (s *fake) route(pattern string, handler func(call) any) {
	s.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		body, _ := io.ReadAll(r.Body) // The proxy has buffered the body.
		response, refused := s.count(w.Header())
		if !refused {
			response = s.handle(call{Request: r, w: w, body: gjson.ParseBytes(body)}, handler)
		}
		encoded, err := json.Marshal(response.body)
		testenv.Must(s.tb, err)
		if r.Method == http.MethodGet && response.status == http.StatusOK {
			// The tag covers the token and the body, and no header.
			tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(append([]byte(tokenOf(r)), encoded...)))
			w.Header().Set("ETag", tag)
			if r.Header.Get("If-None-Match") == tag {
				if s.kind == "github" { // GitLab counts every request.
					s.counted--
				}
				w.Header().Del("Link")
				w.Header().Del("X-Next-Page")
				w.WriteHeader(http.StatusNotModified)
				return
			}
		}
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.WriteHeader(response.status)
		_, _ = w.Write(encoded) // The proxy buffers the response.
	})
}

func (s *fake) handle(c call, handler func(call) any) reply {
	if !s.accepts(c.Request) {
		return errorReply(http.StatusUnauthorized, "Bad credentials")
	}
	if s.kind == "github" {
		if refusal, refused := s.githubRefusal(c); refused {
			return refusal
		}
	}
	number, err := strconv.Atoi(c.PathValue("issue_number") + c.PathValue("pull_number"))
	var result any = http.StatusNotFound
	switch {
	case len([]rune(c.body.Get("body").Str)) > 65536:
		result = http.StatusUnprocessableEntity
	case err != nil:
		result = handler(c)
	case number >= 1 && number <= len(s.items):
		c.item = s.items[number-1]
		result = handler(c)
	}
	switch result := result.(type) {
	case reply:
		return result
	case int:
		return errorReply(result, http.StatusText(result))
	}
	if c.Method == http.MethodPost && !strings.HasSuffix(c.Pattern, "/graphql") {
		return reply{http.StatusCreated, result}
	}
	return reply{http.StatusOK, result}
}

// page renders the requested page of a list, and sets the headers with which both forges link to the next page.
func page[T any](c call, all []T, keep func(T) bool, render func(T) object) []object {
	all = slices.DeleteFunc(slices.Clone(all), func(t T) bool { return !keep(t) })
	query := c.URL.Query()
	number, _ := strconv.Atoi(query.Get("page")) // The first request has no page number.
	size, _ := strconv.Atoi(query.Get("per_page"))
	number = max(number, 1)
	size = min(max(size, 20), 100)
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

// list returns the items that match keep and the call's filters, newest first. authorParam is the name of the query
// parameter that filters by author.
func (s *fake) list(c call, authorParam string, keep func(*item) bool, render func(*item) object) []object {
	newest := slices.Clone(s.items)
	slices.Reverse(newest)
	query := c.URL.Query()
	return page(c, newest, func(i *item) bool {
		stateMatches := query.Get("state") == "all" || i.closed == (query.Get("state") == "closed")
		labelMatches := !query.Has("labels") || slices.Contains(i.labels, query.Get("labels"))
		authorMatches := !query.Has(authorParam) || query.Get(authorParam) == i.author
		return keep(i) && stateMatches && labelMatches && authorMatches
	}, render)
}

func (s *fake) git(script string) string {
	return strings.TrimSpace(testenv.Sh(s.tb, s.dir+"/dev/shop.git", script))
}

// tip returns the head of a pull request, which follows its branch while the pull request is open.
func (s *fake) tip(i *item) string {
	switch {
	case i.closed:
	case i.inFork:
		ref := "refs/forked/" + i.branch
		i.head = s.git(fmt.Sprintf("git fetch -q ../../%s.git +%s:%s; git rev-parse %[3]s", forkPath, i.branch, ref))
	default:
		i.head = s.git("git rev-parse -q --verify 'refs/heads/" + i.branch + "' || true")
	}
	return i.head
}

func (s *fake) add(i *item) *item {
	s.items = append(s.items, i)
	i.number = len(s.items)
	i.created = time.Now().Truncate(time.Second)
	i.updated = i.created
	return i
}

// addPull adds a pull request. It returns nil if the branch does not exist or already has an open pull request.
func (s *fake) addPull(i *item) *item {
	sameBranch := func(other *item) bool { return other.branch == i.branch && !other.closed }
	if s.tip(i) == "" || slices.ContainsFunc(s.items, sameBranch) {
		return nil
	}
	return s.add(i)
}

func (s *fake) addNote(i *item, n note) note {
	s.lastNoteID++
	n.id = s.lastNoteID
	n.at = time.Now().Truncate(time.Second)
	i.notes = append(i.notes, n)
	i.updated = n.at
	return n
}

// addReply replies to the first note of a thread. Neither forge accepts the ID of a later note.
func (s *fake) addReply(c call, thread string) (note, bool) {
	for _, first := range c.item.notes {
		if first.kind == "review" && strconv.Itoa(first.id) == thread {
			reply := note{kind: "reply", author: Bot, body: c.body.Get("body").Str, path: first.path, replyTo: first.id}
			return s.addNote(c.item, reply), true
		}
	}
	return note{}, false
}

// Resolve resolves every thread of a pull request on a fake. Gitea's API cannot do that.
func (s *Site) Resolve(number int) {
	s.Users.(*fake).withItem(number, func(i *item) {
		for n := range i.notes {
			i.notes[n].resolved = i.notes[n].path != ""
		}
	})
}

func (s *fake) edit(i *item, title, body gjson.Result, state string) {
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

// retarget sets a pull request's target, if the request has one. It reports false if that is refused.
func (s *fake) retarget(i *item, target gjson.Result) bool {
	if !target.Exists() {
		return true
	}
	if i.closed || s.git("git for-each-ref refs/heads/"+target.Str) == "" {
		return false
	}
	i.target = target.Str
	return true
}

func (s *fake) withItem(number int, act func(*item)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	act(s.items[number-1])
}

func (s *fake) Open(user, title, body string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(&item{title: title, body: body, author: user}).number
}

func (s *fake) Label(user string, number int) {
	s.withItem(number, func(i *item) {
		i.labels = with(i.labels, Label)
		s.addNote(i, note{kind: "labeled", author: user})
	})
}

// with returns a sorted set with more names.
func with(set []string, names ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(set, names))))
}

// stringsOf returns the elements of a JSON array.
func stringsOf(array gjson.Result) (all []string) {
	for _, element := range array.Array() {
		all = append(all, element.String())
	}
	return all
}

func renderAll(names []string, render func(string) object) []object {
	all := []object{}
	for _, name := range names {
		all = append(all, render(name))
	}
	return all
}

func (s *fake) Tag(number int, label string) {
	s.withItem(number, func(i *item) { i.labels = with(i.labels, label) })
}

func (s *fake) Assign(number int, user string) {
	s.withItem(number, func(i *item) { i.assignees = []string{user} })
}

// Attach links to the file as the forge's editor does.
func (s *fake) Attach(user string, number int, comment, name string, content []byte) {
	s.withItem(number, func(i *item) {
		prefix, key := "/uploads/", fmt.Sprintf("%032x/%s", len(s.uploads), name)
		if s.kind == "github" {
			prefix, key = s.url+"/user-attachments/files/", fmt.Sprintf("%d/%s", len(s.uploads), name)
		}
		s.uploads[key] = content
		link := fmt.Sprintf("\n\n[%s](%s%s)", name, prefix, key)
		if comment != "" {
			s.addNote(i, note{kind: "comment", author: user, body: comment + link})
			return
		}
		i.body += link
		s.addNote(i, note{kind: "edited", author: user, body: i.body})
	})
}

func (s *fake) serveUpload(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	content, ok := s.uploads[r.PathValue("upload")]
	s.mu.Unlock()
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func (s *fake) Propose(user, branch, body string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.addPull(&item{title: branch, body: body, author: user, branch: branch, target: "main"}).number
}

func (s *fake) Settings(number int) (settings run.PullSettings) {
	s.withItem(number, func(i *item) {
		settings = run.PullSettings{Reviewers: i.reviewers, Assignees: i.assignees, Labels: i.labels}
	})
	return settings
}

func (s *fake) Edit(user string, number int, body string) {
	s.withItem(number, func(i *item) {
		i.body = body
		s.addNote(i, note{kind: "edited", author: user, body: body})
	})
}

func (s *fake) Comment(user string, on forge.Thread, body string) {
	s.withItem(on.Number, func(i *item) { s.addNote(i, note{kind: "comment", author: user, body: body}) })
}

func (s *fake) Review(user string, number int, path, body string) {
	s.withItem(number, func(i *item) { s.addNote(i, note{kind: "review", author: user, body: body, path: path}) })
}

func (s *fake) Status(commit, state string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.statuses[commit] = state
}

func (s *fake) Close(number int) { s.withItem(number, func(i *item) { i.closed = true }) }
