package main

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"pawl/internal/disk"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// ciJob is how a job of a generated workflow is started.
type ciJob struct {
	key                  string
	scheduled, newLedger bool
}

// ciMachine is a new machine that runs one job. It leaves out only the steps that install and connect things.
type ciMachine struct {
	user
	// cache is the folder that stands for the CI's cache.
	cache  string
	output bytes.Buffer
}

func (m *ciMachine) shell(t *testing.T, script string, env ...string) bool {
	cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = m.repo, &m.output, &m.output
	cmd.Env = slices.Concat(testenv.Env(), []string{"HOME=" + m.home, "MOCK_KEY=sk-mock-0123456789"}, m.env, env)
	return cmd.Run() == nil
}

// restoreCache and saveCache do what the CI does with the paths, which may hold ~ and wildcards.
func (m *ciMachine) restoreCache(t *testing.T, dir string) {
	testenv.Sh(t, m.cache, "cp -R . '"+dir+"'")
}

func (m *ciMachine) saveCache(t *testing.T, dir string, paths []string) {
	list := strings.ReplaceAll(strings.Join(paths, " "), "~/", "")
	testenv.Sh(t, dir, "for p in "+list+"; do [ ! -e $p ] || tar -cf - $p | tar -xf - -C '"+m.cache+"'; done")
}

func readYAML(t *testing.T, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Must(t, errors.Join(err, yaml.Unmarshal(data, into)))
}

var stepCondition = regexp.MustCompile(`^always\(\)(?: && steps\.(\w+)\.outcome == 'success')?$`)

func (m *ciMachine) github(t *testing.T, job ciJob) (ok bool) {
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
	expressions := map[string]string{"${{ secrets.PAWL_CACHE_KEY }}": job.key}
	m.env = []string{"GITHUB_EVENT_NAME=workflow_dispatch", "GITHUB_RUN_ATTEMPT=1", "XDG_CONFIG_HOME=" + m.home}
	if job.scheduled {
		m.env[0] = "GITHUB_EVENT_NAME=schedule"
	} else if job.newLedger {
		expressions["${{ inputs.new_ledger }}"] = "true"
	}
	ok = true
	succeeded := map[string]bool{}
	for _, step := range workflow.Jobs.Loops.Steps {
		condition := stepCondition.FindStringSubmatch(step.If)
		switch {
		case step.If != "" && condition == nil:
			t.Fatalf("the condition %q is not understood", step.If)
		case step.If == "" && !ok, condition != nil && condition[1] != "" && !succeeded[condition[1]]:
		case strings.HasPrefix(step.Uses, "actions/cache/restore"):
			m.restoreCache(t, m.home)
		case strings.HasPrefix(step.Uses, "actions/cache/save"):
			m.saveCache(t, m.home, strings.Fields(step.With["path"]))
		case step.Run != "" && !strings.Contains(step.Run, "curl"):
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
	m.env = append(m.env, "PAWL_CACHE_KEY="+job.key)
	testenv.Sh(t, m.repo, "git clean -fdq")
	m.restoreCache(t, m.repo)
	script := slices.DeleteFunc(pipeline.Pawl.Script, regexp.MustCompile(`curl|CI_SERVER_HOST|CI_PROJECT_URL`).MatchString)
	ok := m.shell(t, strings.Join(script, "\n"))
	m.shell(t, strings.Join(pipeline.Pawl.After, "\n"))
	m.saveCache(t, m.repo, pipeline.Pawl.Cache.Paths)
	return ok
}

func TestAWorkflowCachesItsLedgerEncrypted(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"gpg", "timeout"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, err)
		}
	}
	for name, runJob := range map[string]func(*ciMachine, *testing.T, ciJob) bool{
		"github": (*ciMachine).github, "gitlab": (*ciMachine).gitlab,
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
	u, cache := newUser(t, modeltest.Sequence(modeltest.Say(transcript)), ""), t.TempDir()
	// The loop runs once in each new ledger that a job started by hand makes.
	testenv.Must(t, disk.WriteFiles(u.repo, map[string]string{
		".pawl/loops/rare.md": "---\nlevel: L1\nbudget: {run: $1}\nschedule: '0 0 29 2 *'\n---\nLook.",
	}))
	u.pawl(t, "init", "--ci", ci)
	testenv.Sh(t, u.repo, "git add -A && git commit -qm ci")

	for _, c := range []struct {
		name, before string
		job          ciJob
		ok           bool
		calls        int
		says         string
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
		testenv.Sh(t, cache, cmp.Or(c.before, "true"))
		m, before := &ciMachine{user: u, cache: cache}, len(u.server.Requests())
		m.home = testenv.Dir(t, map[string]string{"pawl/config.yaml": userConfig(u.server.URL)})
		ok := runJob(m, t, c.job)
		calls := len(u.server.Requests()) - before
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
