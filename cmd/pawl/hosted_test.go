package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pawl/internal/disk"
	"pawl/internal/forge/forgetest"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

const jobToken = "token-of-the-job"

// hostedRunner is a machine without Pawl, on which a job runs as an unprivileged user. In place of sudo and apt-get it
// has programs that do nothing.
type hostedRunner struct {
	// dir holds all that the job may write to.
	dir string
	env []string
	// expressions has the values of the expressions in a workflow for GitHub.
	expressions map[string]string
}

// prepare makes a step run on the machine.
func (h *hostedRunner) prepare(t *testing.T, cmd *exec.Cmd) {
	added, _ := os.ReadFile(h.dir + "/path") // The file exists only once a step has added to PATH.
	dirs := append(strings.Fields(string(added)), h.dir+"/bin", "/usr/bin", "/bin")
	cmd.Env = append(append(cmd.Env, h.env...), "PATH="+strings.Join(dirs, ":"))
	if os.Geteuid() == 0 {
		const nobody = 65534
		testenv.Sh(t, h.dir, fmt.Sprintf("chown -hR %[1]d:%[1]d .", nobody))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
}

// archiveOfPawl returns the program as a gzipped tar file.
func archiveOfPawl(t *testing.T) []byte {
	file, err := exec.LookPath("pawl")
	testenv.Must(t, err)
	program, err := os.ReadFile(file)
	testenv.Must(t, err)
	var archive bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&archive, gzip.NoCompression)
	files := tar.NewWriter(zipped)
	testenv.Must(t, files.WriteHeader(&tar.Header{Name: "pawl", Mode: 0o755, Size: int64(len(program))}))
	_, err = files.Write(program)
	testenv.Must(t, errors.Join(err, files.Close(), zipped.Close()))
	return archive.Bytes()
}

// serveArchive serves an archive as a release asset on GitHub and as a generic package on GitLab, both private.
// It returns the URL of the API.
func serveArchive(t *testing.T, project string, archive []byte) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		releases := "/repos/" + project + "/releases/"
		user, password, _ := r.BasicAuth()
		onGitHub := r.Header.Get("Authorization") == "Bearer "+jobToken
		onGitLab := user == "gitlab-ci-token" && password == jobToken
		switch route := r.URL.Path; {
		case onGitHub && route == releases+"tags/pawl":
			fmt.Fprintf(w, `{"assets": [{"name": "other", "url": "none"}, {"name": "pawl.tar.gz", "url": %q}]}`,
				"http://"+r.Host+releases+"assets/2")
		case onGitHub && route == releases+"assets/2" && r.Header.Get("Accept") == "application/octet-stream":
			http.Redirect(w, r, "/storage", http.StatusFound)
		case route == "/storage", onGitLab && route == "/projects/1/packages/generic/pawl/latest/pawl.tar.gz":
			_, _ = w.Write(archive)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// newHostedMachine empties dir, and makes it a machine with a checkout of the site's repository.
func newHostedMachine(t *testing.T, u user, site *forgetest.Site, dir, api, checksum string) *ciMachine {
	testenv.Must(t, disk.RemoveAll(dir))
	testenv.Must(t, disk.WriteFiles(dir, map[string]string{
		"bin/sudo": "#!/bin/sh\n", "bin/apt-get": "#!/bin/sh\n", "home/pawl/config.yaml": userConfig(u.server.URL),
	}))
	web := site.URL + "/" + site.Project
	testenv.Sh(t, dir, fmt.Sprintf("chmod +x bin/*; mkdir temp; git clone -qb main %s repo; "+
		"cd repo; git remote set-url origin %s; git remote set-head origin -d", site.RemoteWithToken(), site.Remote()))
	h := &hostedRunner{dir: dir, env: []string{"TMPDIR=" + dir + "/temp"}}
	if site.Kind == "github" {
		h.env = append(h.env, "GITHUB_SERVER_URL="+site.URL, "GITHUB_API_URL="+api, "GITHUB_REPOSITORY="+site.Project,
			"GITHUB_PATH="+dir+"/path", "RUNNER_TEMP="+dir+"/temp")
		h.expressions = map[string]string{
			"${{ vars.PAWL_SHA256 }}":                         checksum,
			"${{ github.token }}":                             jobToken,
			"${{ secrets.PAWL_FORGE_TOKEN || github.token }}": site.Token,
		}
	} else {
		testenv.Sh(t, dir+"/repo", "git checkout -q --detach; git branch -qD main")
		h.env = append(h.env, "CI_SERVER_URL="+site.URL, "CI_API_V4_URL="+api, "CI_PROJECT_ID=1", "CI_PROJECT_URL="+web,
			"CI_JOB_TOKEN="+jobToken, "GITLAB_TOKEN="+site.Token, "PAWL_SHA256="+checksum)
	}
	u.home, u.repo = dir+"/home", dir+"/repo"
	return &ciMachine{user: u, hosted: h}
}

func TestAWorkflowGoesFromACleanMachineToAPullRequest(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	for _, program := range []string{"gpg", "timeout", "curl", "jq", "bwrap"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, err)
		}
	}
	archive := archiveOfPawl(t)
	t.Run("github", func(t *testing.T) {
		testHostedWorkflow(t, forgetest.GitHub(t), archive, "POST /pulls", (*ciMachine).github)
	})
	t.Run("gitlab", func(t *testing.T) {
		testHostedWorkflow(t, forgetest.GitLab(t), archive, "POST /merge_requests", (*ciMachine).gitlab)
	})
}

func testHostedWorkflow(
	t *testing.T, site *forgetest.Site, archive []byte, openPull string, runJob func(*ciMachine, *testing.T, ciJob) bool,
) {
	u := newUser(t, modeltest.Sequence(modeltest.Shell("echo new > new.txt"), modeltest.Say("Done.")), "")
	u.writeRepoFile(t, ".pawl/loops/rare.md", "---\nlevel: L2\nbudget: {run: $1}\n"+leapDaySchedule+"\n---\nAdd a file.")
	u.pawl(t, "init", "--ci", site.Kind)
	testenv.Sh(t, u.repo, "sed -i s/+/*/ total.sh; git add -A; git commit -qm ci")
	if out := u.output(t, "serve", "--once", "--throwaway"); !strings.Contains(out, "a local branch would be lost") {
		t.Fatalf("without a forge, the loop was not refused:\n%s", out)
	}
	connect(t, site, u.repo, u.home)

	dir, err := os.MkdirTemp("", "runner-") //nolint:usetesting // Other users cannot enter t.TempDir.
	testenv.Must(t, err)
	t.Cleanup(func() { _ = disk.RemoveAll(dir) })
	api, cache := serveArchive(t, site.Project, archive), t.TempDir()
	checksum := fmt.Sprintf("%x  pawl.tar.gz", sha256.Sum256(archive))
	appExpressions := map[string]string{}
	expect := func(job ciJob, checksum string, ok bool, says string) []string {
		t.Helper()
		m := newHostedMachine(t, u, site, dir, api, checksum)
		m.cache, job.key = cache, strings.Repeat("k", 32)
		maps.Copy(m.hosted.expressions, appExpressions)
		succeeded := runJob(m, t, job)
		match := regexp.MustCompile(says).FindStringSubmatch(m.output.String())
		if succeeded != ok || match == nil {
			t.Fatalf("%+v: success is %t, want %t and %q in:\n%s", job, succeeded, ok, says, &m.output)
		}
		return match
	}

	expect(ciJob{}, "", false, "Upload Pawl to this repository")
	expect(ciJob{}, strings.Repeat("0", 64), false, "does not have the checksum")
	site.Fail(forgetest.Failure{Call: openPull, Status: http.StatusForbidden})
	id := expect(ciJob{newLedger: true}, checksum, false, `run ended.* run=(\w+) outcome=error`)[1]
	if !slices.ContainsFunc(site.Exchanges(), func(e forgetest.Exchange) bool {
		return e.Method+" /"+path.Base(e.URL.Path) == openPull
	}) {
		t.Fatal("the run failed before it tried to open a pull request")
	}
	site.Fail(forgetest.Failure{})
	if site.Kind == "github" {
		appExpressions["${{ vars.PAWL_APP_ID }}"] = forgetest.AppID
		appExpressions["${{ secrets.PAWL_APP_KEY }}"] = site.InstallApp(time.Hour)
	}
	expect(ciJob{command: "resume", target: id}, checksum, true, "done")
	if site.Kind == "github" && site.AppTokens() == nil {
		t.Error("the job did not act as the app")
	}
	const findCache = "find home -name forge-cache"
	cacheWasUsed := testenv.Sh(t, dir, findCache) != ""
	if pulls, calls := len(readForge(t, site).Pulls), len(u.server.Requests()); pulls != 1 || calls != 2 {
		t.Errorf("there are %d pull requests after %d model calls", pulls, calls)
	}
	expect(ciJob{command: "unpause"}, checksum, true, "")
	if restored := testenv.Sh(t, dir, findCache); !cacheWasUsed || restored != "" {
		t.Errorf("the forge's responses were cached: %t, and the next job got %q", cacheWasUsed, restored)
	}
	expect(ciJob{command: "approve", target: `--help "$(echo x)"`}, checksum, false, `no run "--help .*\$\(echo x\)`)
	expect(ciJob{command: "gc"}, checksum, false, "The command must be")
}

func TestTheWorkflowHasThePermissionsThatPawlNeeds(t *testing.T) {
	t.Parallel()
	u := newUser(t, modeltest.Sequence(), "")
	u.writeRepoFile(t, ".pawl/loops/rare.md", "---\nlevel: L2\nbudget: {run: $1}\n"+leapDaySchedule+"\n---\nLook.")
	u.pawl(t, "init", "--ci", "github")
	var workflow struct{ Permissions map[string]string }
	readYAML(t, u.repo+"/.github/workflows/pawl.yml", &workflow)
	policy := forgetest.Policy{Token: forgetest.Actions}
	for _, name := range []string{"actions", "checks", "contents", "issues", "pull-requests", "statuses"} {
		lacks := map[string]string{"": "=read", "read": "=write"}[workflow.Permissions[name]]
		policy.Lacks = append(policy.Lacks, strings.ReplaceAll(name, "-", "_")+lacks)
	}
	site := forgetest.GitHub(t)
	site.SetPolicy(policy)
	obstacles, err := site.Adapter(t).Obstacles(t.Context(), "")
	if err != nil || len(obstacles) != 1 || !strings.Contains(obstacles[0].Text, "starts no workflows") {
		t.Errorf("got %v and %v, want only the limit that every token of a workflow has", obstacles, err)
	}
}
