package main

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// ciJob describes how a job of a generated workflow is started.
type ciJob struct {
	// key is the value of the secret PAWL_CACHE_KEY.
	key string
	// scheduled is true if the schedule started the job, and false if a user did.
	scheduled bool
	// newLedger is true if the user asked for a new ledger.
	newLedger bool
	// command and target are what the user asked the job to do.
	command, target string
}

// ciMachine is a fresh machine that runs one job.
type ciMachine struct {
	user
	// cache is the directory that stands in for the cache of the CI service.
	cache  string
	output bytes.Buffer
	// hosted is nil for a machine that already has Pawl, and skips the steps that install it and name the forge.
	hosted *hostedRunner
}

var preparesMachine = regexp.MustCompile(`apt-get|curl|_SERVER_URL|CI_PROJECT_URL`)

func (m *ciMachine) skips(script string) bool {
	return m.hosted == nil && preparesMachine.MatchString(script)
}

// shell runs the script of a step, and reports whether it succeeded.
func (m *ciMachine) shell(t *testing.T, script string, env ...string) bool {
	cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
	cmd.Dir = m.repo
	cmd.Stdout, cmd.Stderr = &m.output, &m.output
	cmd.Env = slices.Concat(testenv.Env(), []string{"HOME=" + m.home, "MOCK_KEY=sk-mock-0123456789"}, m.env, env)
	if m.hosted != nil {
		m.hosted.prepare(t, cmd)
	}
	return cmd.Run() == nil
}

// restoreCache copies the cache into dir.
func (m *ciMachine) restoreCache(t *testing.T, dir string) {
	testenv.Sh(t, m.cache, "cp -R . '"+dir+"'")
}

// saveCache copies paths from dir into the cache, as the CI service does. A path may contain ~ and wildcards.
func (m *ciMachine) saveCache(t *testing.T, dir string, paths []string) {
	list := strings.ReplaceAll(strings.Join(paths, " "), "~/", "")
	testenv.Sh(t, dir, "for p in "+list+"; do [ ! -e $p ] || tar -cf - $p | tar -xf - -C '"+m.cache+"'; done")
}

func readYAML(t *testing.T, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	testenv.Must(t, yaml.Unmarshal(data, into))
}

var stepCondition = regexp.MustCompile(`^always\(\)(?: && steps\.(\w+)\.outcome == 'success')?$`)

// stepRuns evaluates the condition of a GitHub Actions step. ok is true if no earlier step failed, and succeeded holds
// the results of earlier steps by their IDs.
func stepRuns(t *testing.T, condition string, ok bool, succeeded map[string]bool) bool {
	t.Helper()
	if condition == "" {
		return ok
	}
	parts := stepCondition.FindStringSubmatch(condition)
	if parts == nil {
		t.Fatalf("the test cannot evaluate the condition %q", condition)
	}
	requiredStep := parts[1]
	return requiredStep == "" || succeeded[requiredStep]
}

// github runs the generated GitHub Actions workflow, and reports whether the job succeeded.
func (m *ciMachine) github(t *testing.T, job ciJob) bool {
	var workflow struct {
		Jobs struct {
			Loops struct {
				Steps []struct {
					ID, If, Uses, Run string
					Env, With         map[string]string
				}
			}
		}
	}
	readYAML(t, filepath.Join(m.repo, ".github/workflows/pawl.yml"), &workflow)
	expressions := map[string]string{
		"${{ secrets.PAWL_CACHE_KEY }}": job.key, "${{ inputs.command }}": job.command, "${{ inputs.target }}": job.target,
	}
	if m.hosted != nil {
		maps.Copy(expressions, m.hosted.expressions)
	}
	m.env = []string{"GITHUB_EVENT_NAME=workflow_dispatch", "GITHUB_RUN_ATTEMPT=1", "XDG_CONFIG_HOME=" + m.home}
	if job.scheduled {
		m.env[0] = "GITHUB_EVENT_NAME=schedule"
	} else if job.newLedger {
		expressions["${{ inputs.new_ledger }}"] = "true"
	}
	ok := true
	succeeded := map[string]bool{}
	for _, step := range workflow.Jobs.Loops.Steps {
		if !stepRuns(t, step.If, ok, succeeded) {
			continue
		}
		switch {
		case strings.HasPrefix(step.Uses, "actions/cache/restore"):
			m.restoreCache(t, m.home)
		case strings.HasPrefix(step.Uses, "actions/cache/save"):
			m.saveCache(t, m.home, strings.Fields(step.With["path"]))
		case step.Run != "" && !m.skips(step.Run):
			var env []string
			for name, value := range step.Env {
				env = append(env, name+"="+expressions[value])
			}
			succeeded[step.ID] = m.shell(t, step.Run, env...)
			ok = ok && succeeded[step.ID]
		}
	}
	return ok
}

// gitlab runs the generated GitLab pipeline, and reports whether the job succeeded.
func (m *ciMachine) gitlab(t *testing.T, job ciJob) bool {
	var pipeline struct {
		Pawl struct {
			Cache  struct{ Paths []string }
			Script []string
			After  []string `yaml:"after_script"`
		}
	}
	readYAML(t, filepath.Join(m.repo, ".gitlab-ci.yml"), &pipeline)
	m.env = []string{"CI_PIPELINE_SOURCE=web", "CI_PROJECT_DIR=" + m.repo, "PAWL_HOME=" + m.home + "/pawl"}
	if job.scheduled {
		m.env[0] = "CI_PIPELINE_SOURCE=schedule"
	} else if job.newLedger {
		m.env = append(m.env, "PAWL_NEW_LEDGER=true")
	}
	m.env = append(m.env, "PAWL_CACHE_KEY="+job.key, "PAWL_COMMAND="+job.command, "PAWL_TARGET="+job.target)
	testenv.Sh(t, m.repo, "git clean -fdq")
	m.restoreCache(t, m.repo)
	script := slices.DeleteFunc(pipeline.Pawl.Script, m.skips)
	ok := m.shell(t, strings.Join(script, "\n"))
	m.shell(t, strings.Join(pipeline.Pawl.After, "\n"))
	m.saveCache(t, m.repo, pipeline.Pawl.Cache.Paths)
	return ok
}

func TestAWorkflowCachesItsLedgerEncrypted(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	for _, program := range []string{"gpg", "timeout"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, err)
		}
	}
	for name, runJob := range map[string]func(*ciMachine, *testing.T, ciJob) bool{
		"github": (*ciMachine).github,
		"gitlab": (*ciMachine).gitlab,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testWorkflow(t, name, runJob)
		})
	}
}

func testWorkflow(t *testing.T, ci string, runJob func(*ciMachine, *testing.T, ciJob) bool) {
	const transcript = "What the model said in private"
	key, otherKey := strings.Repeat("k", 32), strings.Repeat("o", 32)
	u := newUser(t, modeltest.Sequence(modeltest.Say(transcript)), "")
	cache := t.TempDir()
	// The loop runs once whenever a manually started job creates a new ledger.
	u.writeRepoFile(t, ".pawl/loops/rare.md", "---\nlevel: L1\nbudget: {run: $1}\n"+leapDaySchedule+"\n---\nLook.")
	u.pawl(t, "init", "--ci", ci)
	testenv.Sh(t, u.repo, "git add -A && git commit -qm ci")

	// The cases run in order, and each starts with the cache that the previous one left.
	for _, c := range []struct {
		name string
		// before is a shell script that runs in the cache before the job.
		before string
		job    ciJob
		ok     bool
		calls  int
		says   string
	}{
		{name: "no key", job: ciJob{newLedger: true}, says: "Set the secret PAWL_CACHE_KEY"},
		{name: "no cache", job: ciJob{key: key}, says: "the cache has no ledger. To start"},
		{name: "the first job", job: ciJob{key: key, newLedger: true}, ok: true, calls: 1, says: "starts a new ledger"},
		{name: "the next job", job: ciJob{key: key}, ok: true, says: "no loop is due"},
		{name: "another key", job: ciJob{key: otherKey, scheduled: true}, says: "does not decrypt"},
		{name: "the key again", job: ciJob{key: key}, ok: true, says: "no loop is due"},
		{
			name: "a new key", job: ciJob{key: otherKey, newLedger: true},
			ok: true, calls: 1, says: "starts a new ledger.*does not decrypt",
		},
		{
			name: "a damaged cache", before: `find . -type f -exec sh -c 'head -c 2000 $0 > cut; mv cut $0' {} \;`,
			job: ciJob{key: otherKey, scheduled: true}, says: "does not decrypt",
		},
		{
			name: "a cache that is not encrypted",
			before: `f=$(find . -type f); echo > ledger.db; tar -c ledger.db | ` +
				`gpg --homedir '` + t.TempDir() + `' --batch --no-autostart --store > $f; rm ledger.db`,
			job: ciJob{key: otherKey, scheduled: true}, says: "does not decrypt",
		},
		{
			name: "an evicted cache", before: "find . -type f -delete",
			job: ciJob{key: key, scheduled: true}, ok: true, says: "starts a new ledger.*the cache has no ledger",
		},
	} {
		if c.before != "" {
			testenv.Sh(t, cache, c.before)
		}
		callsBefore := len(u.server.Requests())
		m := &ciMachine{user: u, cache: cache}
		m.home = testenv.Dir(t, map[string]string{"pawl/config.yaml": userConfig(u.server.URL)})
		ok := runJob(m, t, c.job)
		calls := len(u.server.Requests()) - callsBefore
		if ok != c.ok || calls != c.calls || !regexp.MustCompile(c.says).Match(m.output.Bytes()) {
			t.Errorf("%s: success is %t after %d calls, want %t after %d, and %q in:\n%s",
				c.name, ok, calls, c.ok, c.calls, c.says, &m.output)
		}
		testenv.Must(t, filepath.WalkDir(cache, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(path)
			if bytes.Contains(data, []byte(transcript)) || filepath.Ext(path) != ".gpg" {
				t.Fatalf("%s: anyone can read %s in the cache", c.name, path)
			}
			return err
		}))
	}
}
