package forgetest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/disk"
	"pawl/internal/forge"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

const giteaSettings = `RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[1]d
ROOT_URL = http://127.0.0.1:%[1]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[attachment]
MAX_SIZE = 200
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// Gitea is a real Gitea server.
type Gitea struct {
	url    *url.URL
	tokens map[string]string
	repos  atomic.Int64
}

// StartGitea runs Gitea until the test ends. It uses the program in $PAWL_TEST_GITEA, or else the one on PATH.
func StartGitea(tb testing.TB) *Gitea {
	tb.Helper()
	testenv.Integration(tb)
	program, err := exec.LookPath(cmp.Or(os.Getenv("PAWL_TEST_GITEA"), "gitea"))
	if err != nil {
		testenv.Missing(tb, "Gitea: `make test-servers` installs it")
	}
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	testenv.Must(tb, err)
	testenv.Must(tb, listener.Close())
	g := &Gitea{url: &url.URL{Scheme: "http", Host: listener.Addr().String()}, tokens: map[string]string{}}

	// Gitea refuses to run as root, so its program and its directory must be accessible to another user.
	dir, err := os.MkdirTemp("", "gitea-") //nolint:usetesting // Other users cannot enter tb.TempDir.
	testenv.Must(tb, err)
	tb.Cleanup(func() { _ = disk.RemoveAll(dir) })
	settings := fmt.Sprintf(giteaSettings, listener.Addr().(*net.TCPAddr).Port)
	testenv.Must(tb, disk.WriteFiles(dir, map[string]string{"custom/conf/app.ini": settings}))
	attributes := &syscall.SysProcAttr{}
	if os.Geteuid() == 0 {
		const nobody = 65534
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		testenv.Sh(tb, dir, fmt.Sprintf("cp '%s' gitea && chown -R %[2]d:%[2]d .", program, nobody))
		program = dir + "/gitea"
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(tb.Context(), program, append([]string{"-w", dir}, args...)...)
		cmd.Dir = dir
		cmd.SysProcAttr = attributes
		cmd.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + dir, "USER=gitea"}
		return cmd
	}
	do := func(args ...string) string {
		out, err := command(args...).CombinedOutput()
		if err != nil {
			tb.Fatalf("gitea %s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}
	do("migrate")
	for _, user := range []string{Dev, Bot, Ext} {
		out := do("admin", "user", "create", "--username", user, "--random-password", "--email", user+"@example.invalid",
			"--must-change-password=false", "--access-token", "--access-token-scopes", "all")
		_, token, _ := strings.Cut(out, "created... ")
		g.tokens[user], _, _ = strings.Cut(token, "\n")
	}
	server := command("web")
	testenv.Must(tb, server.Start())
	tb.Cleanup(func() { _ = server.Wait() }) // The end of the test has killed it.
	g.call(tb, Dev, "GET", "/version", nil)
	return g
}

type object = map[string]any

// call sends an API request as a user. It retries while the server is starting or is not ready for a branch or a
// merge.
func (g *Gitea) call(tb testing.TB, user, method, path string, body object) gjson.Result {
	tb.Helper()
	data, err := json.Marshal(body)
	testenv.Must(tb, err)
	return g.send(tb, user, method, path, "application/json", data)
}

func (g *Gitea) send(tb testing.TB, user, method, path, contentType string, data []byte) gjson.Result {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		request, err := http.NewRequestWithContext(tb.Context(), method, g.url.String()+"/api/v1"+path, bytes.NewReader(data))
		testenv.Must(tb, err)
		request.Header = http.Header{"Authorization": {"token " + g.tokens[user]}, "Content-Type": {contentType}}
		response, err := http.DefaultClient.Do(request)
		if err == nil {
			reply, _ := io.ReadAll(response.Body) // A truncated body shows up in the result.
			_ = response.Body.Close()
			if response.StatusCode < http.StatusBadRequest {
				return gjson.ParseBytes(reply)
			}
			err = fmt.Errorf("%s %s: %s %s", method, path, response.Status, reply)
			isNewBranch := strings.HasSuffix(path, "/pulls") && response.StatusCode == http.StatusNotFound
			if !bytes.Contains(reply, []byte("try again later")) && !isNewBranch {
				tb.Fatal(err)
			}
		}
		if time.Now().After(deadline) {
			tb.Fatal(err)
		}
	}
}

// NewSite creates a public repository.
func (g *Gitea) NewSite(tb testing.TB) *Site {
	tb.Helper()
	name := fmt.Sprint("shop", g.repos.Add(1))
	users := giteaUsers{g, tb, "/repos/" + Dev + "/" + name, &giteaRunner{}}
	g.call(tb, Dev, "POST", "/user/repos", object{"name": name, "default_branch": "main"})
	users.do(Dev, "PUT", "/collaborators/"+Bot, object{"permission": "write"})
	users.do(Dev, "POST", "/labels", object{"name": Label, "color": "#000000"})
	s := newSite(tb, "gitea", Dev+"/"+name, g.tokens[Bot], httputil.NewSingleHostReverseProxy(g.url))
	s.Users, s.OwnerToken = users, g.tokens[Dev]
	return s
}

// MoveToOrganisation transfers a repository on Gitea to a new organisation that [Dev] owns.
func (s *Site) MoveToOrganisation() {
	p, name := s.Users.(giteaUsers), strings.TrimPrefix(s.Project, Dev+"/")
	owner := name + "-team"
	p.call(p.tb, Dev, "POST", "/orgs", object{"username": owner})
	p.do(Dev, "POST", "/transfer", object{"new_owner": owner})
	s.Project = owner + "/" + name
	p.repo = "/repos/" + s.Project
	s.Users = p
}

// giteaUsers implements [Users] through the API of a real server.
type giteaUsers struct {
	*Gitea
	tb     testing.TB
	repo   string
	runner *giteaRunner
}

func (p giteaUsers) do(user, method, path string, body object) gjson.Result {
	return p.call(p.tb, user, method, p.repo+path, body)
}

func (p giteaUsers) Open(user, title, body string) int {
	return int(p.do(user, "POST", "/issues", object{"title": title, "body": body}).Get("number").Int())
}

func (p giteaUsers) Label(user string, number int) {
	if user != Dev {
		return // Gitea lets only users with write access add a label.
	}
	for _, label := range p.do(user, "GET", fmt.Sprintf("/issues/%d/labels", number), nil).Array() {
		if label.Get("name").Str == Label {
			p.do(user, "DELETE", fmt.Sprintf("/issues/%d/labels/%d", number, label.Get("id").Int()), nil)
		}
	}
	p.do(user, "POST", fmt.Sprintf("/issues/%d/labels", number), object{"labels": []string{Label}})
}

func (p giteaUsers) Tag(number int, label string) {
	if !slices.Contains(stringsOf(p.do(Dev, "GET", "/labels", nil).Get("#.name")), label) {
		p.do(Dev, "POST", "/labels", object{"name": label, "color": "#000000"})
	}
	p.do(Dev, "POST", fmt.Sprintf("/issues/%d/labels", number), object{"labels": []string{label}})
}

func (p giteaUsers) Assign(number int, user string) {
	p.do(Dev, "PATCH", fmt.Sprint("/issues/", number), object{"assignees": []string{user}})
}

func (p giteaUsers) Attach(user string, number int, comment, name string, content []byte) {
	path := fmt.Sprintf("/issues/%d/assets", number)
	if comment != "" {
		id := p.do(user, "POST", fmt.Sprintf("/issues/%d/comments", number), object{"body": comment}).Get("id").Int()
		path = fmt.Sprintf("/issues/comments/%d/assets", id)
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("attachment", name)
	testenv.Must(p.tb, err)
	_, err = file.Write(content)
	testenv.Must(p.tb, errors.Join(err, form.Close()))
	p.send(p.tb, user, "POST", p.repo+path, form.FormDataContentType(), body.Bytes())
}

func (p giteaUsers) Propose(user, branch, body string) int {
	request := object{"title": branch, "body": body, "head": branch, "base": "main"}
	return int(p.do(user, "POST", "/pulls", request).Get("number").Int())
}

func (p giteaUsers) Settings(number int) run.PullSettings {
	pull := p.do(Dev, "GET", fmt.Sprint("/pulls/", number), nil)
	return run.PullSettings{
		Reviewers: with(stringsOf(pull.Get("requested_reviewers.#.login"))),
		Assignees: with(stringsOf(pull.Get("assignees.#.login"))),
		Labels:    with(stringsOf(pull.Get("labels.#.name"))),
	}
}

func (p giteaUsers) Edit(user string, number int, body string) {
	p.do(user, "PATCH", fmt.Sprint("/issues/", number), object{"body": body})
}

func (p giteaUsers) Comment(user string, on forge.Thread, body string) {
	p.do(user, "POST", fmt.Sprintf("/issues/%d/comments", on.Number), object{"body": body})
}

func (p giteaUsers) Review(user string, number int, path, body string) {
	p.do(user, "POST", fmt.Sprintf("/pulls/%d/reviews", number), object{
		"event":    "REQUEST_CHANGES",
		"body":     "See below.",
		"comments": []object{{"path": path, "new_position": 1, "body": body}},
	})
}

func (p giteaUsers) Status(commit, state string) {
	p.do(Dev, "POST", "/statuses/"+commit, object{"state": state, "context": "build"})
}

func (p giteaUsers) Merge(number int) {
	p.do(Dev, "POST", fmt.Sprintf("/pulls/%d/merge", number), object{"Do": "merge"})
}

func (p giteaUsers) Close(number int) {
	p.do(Dev, "PATCH", fmt.Sprint("/issues/", number), object{"state": "closed"})
}
