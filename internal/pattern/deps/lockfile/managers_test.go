package lockfile_test

import (
	"cmp"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"pawl/internal/disk"
	"pawl/internal/pattern/deps/depstest"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

// manager is one version of a package manager.
type manager struct {
	// program is its name, and installed is its path below .cache/servers. Without that, it must be on the machine.
	program, installed string
	// pin names it in a package.json.
	pin string
	// lock writes the lockfile, and check fails if that does not agree with the manifests.
	lock, check string
	lockfile    string
	// archives name the projects in testdata/managers.
	archives string
}

// takesHighest lists the programs that lock the highest compatible version when they write a new range.
var takesHighest = []string{"yarn", "cargo", "poetry"}

func pnpm(version, installed, archives string) manager {
	return manager{
		program: "pnpm", installed: "node-managers/node_modules/" + installed, pin: "pnpm@" + version,
		lock: "pnpm install --lockfile-only", check: "pnpm install --lockfile-only --frozen-lockfile",
		lockfile: "pnpm-lock.yaml", archives: archives,
	}
}

func yarn(version, installed, lock, check string) manager {
	return manager{
		program: "yarn", installed: "node-managers/node_modules/" + installed, pin: "yarn@" + version,
		lock: lock, check: check, lockfile: "yarn.lock", archives: "node workspace",
	}
}

func python(program, lock, check, lockfile, archives string) manager {
	return manager{program, "python-managers/bin/" + program, "", lock, check, lockfile, archives}
}

var managers = map[string]manager{
	"npm": {
		program: "npm", lock: "npm install --package-lock-only", check: "npm ci --dry-run",
		lockfile: "package-lock.json", archives: "node workspace",
	},
	"pnpm9":  pnpm("9.15.9", "pnpm9/bin/pnpm.cjs", "node"),
	"pnpm10": pnpm("10.34.10", "pnpm10/bin/pnpm.cjs", "node workspace catalog"),
	"pnpm12": pnpm("12.31.0", "pnpm12/pnpm", "node workspace catalog"),
	"yarn1": yarn("1.22.22", "yarn1/bin/yarn.js",
		"yarn install --ignore-scripts", "yarn install --frozen-lockfile --ignore-scripts"),
	"yarn4": yarn("4.19.0", "yarn4/bin/yarn.js",
		"yarn install --mode=update-lockfile", "yarn install --immutable --mode=skip-build"),
	"uv":     python("uv", "uv lock", "uv lock --check", "uv.lock", "uv"),
	"poetry": python("poetry", "poetry lock", "poetry check --lock", "poetry.lock", "poetry"),
	"pip-compile": python("pip-compile",
		"pip-compile --no-emit-index-url requirements.in", "true", "requirements.txt", "compiled"),
	"uv-pip": python("uv",
		"uv pip compile --generate-hashes requirements.in -o requirements.txt", "true", "requirements.txt", "compiled"),
	"pip":    python("pip", "true", "pip install --dry-run -r requirements.txt", "requirements.txt", "pip"),
	"cargo":  {"cargo", "", "", "cargo generate-lockfile", "cargo fetch --locked", "Cargo.lock", "cargo"},
	"go":     {"go", "", "", "go mod tidy", "go build ./...", "go.mod", "go go-work"},
	"vendor": {"go", "", "", "go mod tidy && go mod vendor", "go build ./...", "go.mod", "go"},
	"gradle": {"gradle", "", "", "true", "true", "build.gradle", "gradle"},
}

// TestAdvisedCommands runs the advice for each kind of move with the real package managers.
//
// An archive has a project, which is locked while the registry has only the releases in the file "published". Then the
// releases in "later" are added. Each line of "moves" has a package, its old and new versions, and any other packages
// that must change with it. After a bar, it has the edit that the advice leaves to the user.
// The files below "after/" are those that the commands must produce.
func TestAdvisedCommands(t *testing.T) {
	testenv.Integration(t)
	for name, m := range managers {
		for archive := range strings.FieldsSeq(m.archives) {
			t.Run(name+"/"+archive, func(t *testing.T) {
				t.Parallel()
				testAdvice(t, m, archive)
			})
		}
	}
}

// pnpmOverride matches the entry that the advice asks for in pnpm-workspace.yaml.
var pnpmOverride = regexp.MustCompile(`".*": ".*"`)

func testAdvice(t *testing.T, m manager, archive string) {
	u, files := newUser(t, m, archive)
	dir := testenv.Dir(t, files)
	u.server.Publish(files["published"])
	u.run(dir, m.lock)
	u.server.Publish(files["later"])
	locked := readFiles(t, dir)
	project := u.read(locked)

	// All commands come from one report, and are run one after another in a new clone.
	var automatic []step
	dir = u.clone(locked)
	before := project
	for line := range strings.Lines(files["moves"]) {
		s := u.parseStep(project, locked, line)
		update := project.Update(s.Move)
		if override := pnpmOverride.FindString(update.ManualEdit); override != "" && s.edit == "" {
			s.edit = "printf '\\noverrides: {" + override + "}' >> pnpm-workspace.yaml"
		}
		if (update.ManualEdit != "") != (s.edit != "") {
			t.Fatalf("%s: the edit that is left to the user is %q", s.Name, update.ManualEdit)
		}
		if s.edit == "" {
			automatic = append(automatic, s)
		}
		u.run(dir, cmp.Or(s.edit, "true")+" && "+update.Command)
		after := u.read(readFiles(t, dir))
		u.checkSteps(update.Command, before, after, s)
		before = after
	}
	u.run(dir, m.check)
	for name, content := range readFiles(t, dir) {
		if want, ok := files["after/"+name]; ok && content != want {
			t.Errorf("after the commands, %s is:\n%s", name, content)
		}
	}

	// Packages that must move together have one command, and an unattended run has a script.
	var moves []lockfile.Move
	for _, s := range automatic {
		moves = append(moves, s.Move)
	}
	together := project.Update(moves...)
	script := together.Script
	if len(moves) == 1 && script == "cd . && "+together.Command {
		return
	}
	dir = u.clone(locked)
	u.run(dir, script)
	u.checkSteps(script, project, u.read(readFiles(t, dir)), automatic...)
	if _, err := os.Stat(filepath.Join(u.home, "ran")); err == nil {
		t.Errorf("%s ran an install script", script)
	}
	u.run(dir, m.check)
}

// step is a line of an archive's moves.
type step struct {
	lockfile.Move
	others []string
	edit   string
}

// checkSteps compares the effect of a command with what the report says. A tool may take an indirect dependency to a
// later version that is compatible with the advised one.
func (u *user) checkSteps(command string, before, after *lockfile.Project, steps ...step) {
	t := u.t
	t.Helper()
	versions := func(p *lockfile.Project) map[string][]string {
		byName := map[string][]string{}
		for _, pkg := range p.Packages {
			byName[pkg.Name] = append(byName[pkg.Name], pkg.Version)
		}
		return byName
	}
	want, got, e := versions(before), versions(after), after.Ecosystem
	for _, s := range steps {
		isTarget := func(pkg *lockfile.Package) bool {
			mayBeLater := !s.IsDirect() || slices.Contains(takesHighest, u.manager.program)
			isLater := e.Compare(pkg.Version, s.To) > 0 && e.IsCompatible(s.To, pkg.Version)
			return pkg.Name == s.Name && (pkg.Version == s.To || mayBeLater && isLater) &&
				(pkg.IsDirect() == s.IsDirect() || s.edit != "") && (pkg.DevOnly == s.DevOnly || s.Parents != nil)
		}
		if !slices.ContainsFunc(after.Packages, isTarget) || slices.Contains(got[s.Name], s.Version) {
			t.Errorf("%s\ndid not move %s from %s to %s, in the same section: it has %v",
				command, s.Name, s.Version, s.To, got[s.Name])
		}
	}
	for _, s := range steps {
		for _, name := range append(s.others, s.Name) {
			delete(want, name)
			delete(got, name)
		}
	}
	if !maps.EqualFunc(want, got, slices.Equal) {
		t.Errorf("%s\nchanged other packages from\n%v to\n%v", command, want, got)
	}
}

// user has one package manager, and a home directory whose settings send it to a registry on loopback.
type user struct {
	t       *testing.T
	manager manager
	server  *depstest.Server
	home    string
	env     []string
}

// newUser returns a user, and the files of an archive.
func newUser(t *testing.T, m manager, archive string) (*user, map[string]string) {
	t.Helper()
	program, err := exec.LookPath(m.program)
	if m.installed != "" {
		program, err = exec.LookPath(filepath.Join(testenv.Root(t), ".cache/servers", m.installed))
	}
	if err != nil {
		testenv.Missing(t, m.program+", which `make test-servers` installs")
	}
	u := &user{t: t, manager: m, server: depstest.Start(), home: testenv.Dir(t, nil)}
	t.Cleanup(u.server.Close)
	bin, address := t.TempDir(), u.server.URL
	if m.installed != "" {
		testenv.Must(t, os.Symlink(program, filepath.Join(bin, m.program)))
	}
	realHome, err := os.UserHomeDir()
	testenv.Must(t, err)
	u.env = append(u.server.Env(),
		"HOME="+u.home, "PATH="+bin+":"+os.Getenv("PATH"), "TMPDIR="+t.TempDir(),
		"RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(realHome, ".rustup")),
		"JAVA_HOME="+os.Getenv("JAVA_HOME"), "GRADLE_USER_HOME="+t.TempDir(), "GOCACHE="+t.TempDir(),
		"GRADLE_OPTS=-Dorg.gradle.daemon=false", "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
		"GOTOOLCHAIN=local", "npm_config_audit=false", "npm_config_update_notifier=false",
		"pnpm_config_update_notifier=false", "pnpm_config_dangerously_allow_all_builds=true",
		"UV_DEFAULT_INDEX="+address+"/pypi",
		"YARN_CACHE_FOLDER="+filepath.Join(u.home, "yarn"), "pnpm_config_pm_on_fail=ignore",
		"UV_PYTHON_DOWNLOADS=never", "PIP_DISABLE_PIP_VERSION_CHECK=1", "POETRY_KEYRING_ENABLED=false",
		"POETRY_VIRTUALENVS_CREATE=false")
	u.env = slices.DeleteFunc(u.env, func(entry string) bool { return strings.HasSuffix(entry, "=") })
	u.resetHome()

	parsed, err := txtar.ParseFile("testdata/managers/" + archive + ".txtar")
	testenv.Must(t, err)
	files := map[string]string{}
	replacer := strings.NewReplacer("$URL", address, "$HOME", u.home, "$PLATFORM", runtime.GOOS+"-"+runtime.GOARCH,
		`"$MANAGER"`, `"`+m.pin+`"`)
	for _, file := range parsed.Files {
		files[file.Name] = replacer.Replace(string(file.Data))
	}
	return u, files
}

// settings returns the files in the home directory.
func (u *user) settings() map[string]string {
	npm := u.server.URL + "/npm/"
	return map[string]string{
		toolchain.CargoConfig:   u.server.CargoConfig(),
		toolchain.MavenSettings: u.server.MavenSettings(),
		".npmrc":                "registry=" + npm,
		".yarnrc":               `registry "` + npm + "\"\ndisable-self-update-check true\n",
		".yarnrc.yml": "npmRegistryServer: " + npm +
			"\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\nenableScripts: true\n",
	}
}

// resetHome empties the caches, in which a tool would find the releases of a moment ago.
func (u *user) resetHome() {
	testenv.Must(u.t, disk.ResetDirs(u.home))
	testenv.Must(u.t, disk.WriteFiles(u.home, u.settings()))
}

func (u *user) clone(files map[string]string) string {
	u.resetHome()
	return testenv.Dir(u.t, files)
}

func (u *user) run(dir, script string) {
	u.t.Helper()
	cmd := exec.CommandContext(u.t.Context(), "sh", "-c", script)
	cmd.Dir, cmd.Env = dir, u.env
	if output, err := cmd.CombinedOutput(); err != nil {
		u.t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// readFiles returns the files in a directory that a user would commit.
func readFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	testenv.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !entry.IsDir() {
			content, err := os.ReadFile(filepath.Join(dir, name))
			files[name] = string(content)
			return err
		}
		if slices.Contains([]string{"node_modules", ".venv", ".yarn", ".gradle"}, entry.Name()) {
			return fs.SkipDir
		}
		return nil
	}))
	return files
}

func asFiles(files map[string]string) toolchain.Files {
	return toolchain.Files{
		Paths: slices.Sorted(maps.Keys(files)),
		Read:  func(name string) (string, error) { return files[name], nil },
	}
}

func (u *user) read(files map[string]string) *lockfile.Project {
	u.t.Helper()
	p, err := (&lockfile.Reader{Files: asFiles(files)}).Read(u.manager.lockfile)
	testenv.Must(u.t, err)
	return p
}

// parseStep reads a line of moves. Like a scan, it asks the registry what the parents of the package allow.
func (u *user) parseStep(p *lockfile.Project, files map[string]string, line string) (s step) {
	u.t.Helper()
	line, s.edit, _ = strings.Cut(strings.TrimSpace(line), " | ")
	words := strings.Fields(line)
	i := slices.IndexFunc(p.Packages, func(pkg *lockfile.Package) bool {
		return pkg.Name == words[0] && pkg.Version == words[1]
	})
	if i < 0 {
		u.t.Fatalf("%s does not have %s %s", p.File, words[0], words[1])
	}
	s.Package, s.To, s.others = p.Packages[i], words[2], words[3:]

	address, err := url.Parse(u.server.URL)
	testenv.Must(u.t, err)
	env := toolchain.ParseEnv(u.env)
	settings := registry.Settings{User: env, Shared: env, Files: u.settings(), Guard: new(proxy.Guard)}
	settings.Guard.Allow(run.HostOf(address))
	client := registry.NewClient(settings, false)
	defer client.Close()
	lookup, err := client.NewLookup(p, asFiles(files))
	testenv.Must(u.t, err)
	testenv.Must(u.t, lookup.AddRanges(u.t.Context(), p.Ecosystem, s.Package))
	return s
}
