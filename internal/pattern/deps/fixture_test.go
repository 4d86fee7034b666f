package deps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/deliver"
	"pawl/internal/git"
	"pawl/internal/pattern"
	"pawl/internal/pattern/deps/depstest"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// cargoLock locks the crate a at version 1.0.0.
const cargoLock = `package = [
	{name='m', dependencies=['a']},
	{name='a', version='1.0.0', source='registry+https://example.com/crates.io-index'},
]`

const mavenSettings = toolchain.MavenSettings

// repo is the files of a commit, by path.
type repo map[string]string

func (r repo) files() toolchain.Files {
	return toolchain.Files{
		Paths: slices.Sorted(maps.Keys(r)),
		Read:  func(path string) (string, error) { return r[path], nil },
	}
}

// testEnv is the part of the pipeline that the pattern uses. The embedded interface is nil.
type testEnv struct {
	pattern.Environment
	files     repo
	commit    run.Commit
	publisher *deliver.Publisher
}

// newEnv returns the environment of a loop without a history, on a commit with some files.
func newEnv(t *testing.T, files repo) testEnv {
	t.Helper()
	store := git.OpenStore(testenv.Dir(t, nil) + "/store")
	config := deliver.Config{Store: store, Ledger: testenv.Ledger(t, time.Now)}
	return testEnv{publisher: deliver.New(config)}.at(t, files)
}

// at returns the environment of the same loop on another commit.
func (e testEnv) at(t *testing.T, files repo) testEnv {
	t.Helper()
	dir := testenv.Repo(t, files)
	repository, err := git.Open(t.Context(), dir, testenv.Env())
	testenv.Must(t, err)
	e.files, e.commit = files, run.Commit(testenv.Sh(t, dir, "git rev-parse HEAD"))
	testenv.Must(t, e.Store().Import(t.Context(), repository, e.commit))
	return e
}

func (e testEnv) Files(context.Context) (toolchain.Files, error) { return e.files.files(), nil }

func (e testEnv) Base() run.Base { return run.Base{Commit: e.commit} }

func (e testEnv) Store() *git.Store { return e.publisher.Store }

func (e testEnv) Publisher() *deliver.Publisher { return e.publisher }

func (testEnv) Assigned() (run.ChildWork, bool) { return run.ChildWork{}, false }

func (testEnv) Last(context.Context) (run.Run, error) { return run.Run{}, nil }

func (testEnv) Workspace(context.Context) (*workspace.Workspace, error) {
	return nil, errors.New("there is no sandbox")
}

// fixture is a sweep whose registries and advisories all come from a server on loopback.
type fixture struct {
	sweep  Pattern
	server *depstest.Server
}

func newFixture(tb testing.TB, published string) *fixture {
	tb.Helper()
	server := depstest.Start()
	tb.Cleanup(server.Close)
	server.Publish(published)
	env := toolchain.ParseEnv(server.Env())
	f := &fixture{server: server, sweep: Pattern{
		Options: run.PatternOptions{OSV: server.URL + "/osv"},
		Now:     time.Now().Add(time.Minute), // The server dates its releases relative to each request.
		Settings: registry.Settings{
			User:   env,
			Shared: maps.Clone(env),
			Files:  map[string]string{toolchain.CargoConfig: server.CargoConfig(), mavenSettings: server.MavenSettings()},
			Guard:  new(proxy.Guard),
		},
	}}
	f.addUserRegistry(f.host())
	return f
}

func (f *fixture) host() run.Host {
	return run.Host{Name: "127.0.0.1", Port: f.server.Listener.Addr().(*net.TCPAddr).Port}
}

func (f *fixture) addUserRegistry(host run.Host) {
	f.sweep.Settings.Registries = append(f.sweep.Settings.Registries, host)
	f.sweep.Settings.Guard.Allow(host)
}

// scanLines scans files, and returns a line for each failure and each finding.
func (f *fixture) scanLines(tb testing.TB, files repo) (lines []string) {
	tb.Helper()
	result := f.sweep.scanFiles(tb.Context(), files.files())
	for _, failure := range result.Failures {
		line := fmt.Sprintf("unread %s %v: %s", failure.Source, failure.Packages, failure.Cause)
		lines = append(lines, strings.ReplaceAll(line, f.host().String(), "HOST"))
	}
	for _, finding := range result.Findings {
		lines = append(lines, findingLine(finding))
	}
	return lines
}

func findingLine(f finding) string {
	var line strings.Builder
	fmt.Fprintf(&line, "%s %s", f.Kind, f.name())
	for _, a := range f.Advisories {
		fmt.Fprintf(&line, " %v %s", a.IDs, a.Severity)
	}
	if f.Indirect {
		fmt.Fprint(&line, " through ", f.Through)
	}
	if len(f.Why) > 0 {
		line.WriteString(": " + strings.Join(f.Why, "; "))
	}
	if f.Command != "" {
		line.WriteString(" $ " + f.Command)
	}
	return line.String()
}

// expect scans files, and compares the result with lines in which … matches any text.
func (f *fixture) expect(t *testing.T, files repo, want ...string) {
	t.Helper()
	matches := func(line, pattern string) bool {
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*") + "$").MatchString(line)
	}
	if got := f.scanLines(t, files); !slices.EqualFunc(got, want, matches) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// npmProject returns a project that locks packages. Each is written as "NAME VERSION", optionally followed by
// "peer:NAME@RANGE" or "under:PARENT@RANGE".
func npmProject(packages ...string) repo {
	type entry struct {
		Version      string            `json:"version,omitempty"`
		Dependencies map[string]string `json:"dependencies"`
		Peers        map[string]string `json:"peerDependencies"`
	}
	entries := map[string]entry{"": {Dependencies: map[string]string{}}}
	for _, line := range packages {
		fields := strings.Fields(line)
		name, version := fields[0], fields[1]
		added := entry{version, map[string]string{}, map[string]string{}}
		entries["node_modules/"+name] = added
		parent, required := "", "^"+version
		for _, field := range fields[2:] {
			relation, rest, _ := strings.Cut(field, ":")
			other, versionRange, _ := strings.Cut(rest, "@")
			if relation == "peer" {
				added.Peers[other] = versionRange
			} else {
				parent, required = "node_modules/"+other, versionRange
			}
		}
		entries[parent].Dependencies[name] = required
	}
	lock, _ := json.Marshal(map[string]map[string]entry{"packages": entries})
	return repo{"package-lock.json": string(lock)}
}
