package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"pawl/internal/disk"
	"pawl/internal/model/modeltest"
	"pawl/internal/pattern/deps/depstest"
	"pawl/internal/testenv"
)

// TestInstalled installs Pawl outside the checkout, in each way that a user can, and has it do real work.
func TestInstalled(t *testing.T) {
	if os.Getenv("PAWL_TEST_INSTALL") == "" {
		t.Skip("links the program several times: `make test-install` runs it")
	}
	// An installer installs the checkout at root into dir, and returns the path of the program.
	installers := map[string]func(t *testing.T, root, dir string) string{
		"package": installPackage,
		"clone":   installClone,
	}
	for name, install := range installers {
		t.Run(name, func(t *testing.T) {
			root := testenv.Root(t)
			u := newUser(t, modeltest.Sequence(fixTotal(), modeltest.Say("Multiplied.")), "")
			u.program = install(t, root, testenv.Dir(t, nil))

			build := u.pawl(t, "version")
			commit := runAsDeveloper(t, root, "git rev-parse HEAD")
			hasVersion := regexp.MustCompile(`^\d+\.\d+\.\d+`).MatchString(build.Get("version").Str)
			if build.Get("commit").Str != commit || !hasVersion {
				t.Errorf("a build of %s reports %s", commit, build)
			}
			checkDependencyReport(t, u)
			goal := u.pawl(t, "goal", "Fix the total")
			if goal.Get("outcome").Str != "done" {
				t.Fatalf("the goal ended as %s", goal)
			}
			testenv.Sh(t, u.repo, "git switch -q "+goal.Get("branch").Str+"; sh test.sh")
		})
	}
}

// runAsDeveloper runs a shell script in the developer's environment, which has Go's caches, and returns its output.
func runAsDeveloper(t *testing.T, dir, script string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// installPackage makes a real release, checks its contents, and unpacks the Debian package. The release has only
// pawl for this machine, because each other target would take minutes to compile.
func installPackage(t *testing.T, root, dir string) string {
	if _, err := exec.LookPath("dpkg-deb"); err != nil {
		testenv.Missing(t, err)
	}
	original, err := os.ReadFile(filepath.Join(root, ".goreleaser.yaml"))
	testenv.Must(t, err)
	targets := regexp.MustCompile(`targets: \[.*\]`)
	config := targets.ReplaceAllString(string(original), "targets: [linux_"+runtime.GOARCH+"]")
	config = strings.Replace(config, "binary: pawl-fleet\n", "binary: pawl-fleet\n    skip: true\n", 1)
	config += fmt.Sprintf("dist: %q\n", dir+"/dist")
	testenv.Must(t, disk.WriteFiles(dir, map[string]string{"goreleaser.yaml": config}))
	runAsDeveloper(t, root, fmt.Sprintf(`make release RELEASE_FLAGS='--snapshot --config "%s/goreleaser.yaml"'`, dir))

	runAsDeveloper(t, dir, "(cd dist; sha256sum --check checksums.txt); dpkg-deb --extract dist/*.deb root")
	fields := runAsDeveloper(t, dir, "dpkg-deb --field dist/*.deb Depends Recommends")
	if !strings.HasPrefix(fields, "Depends: git\nRecommends: bubblewrap") {
		t.Errorf("the package has\n%s", fields)
	}
	runAsDeveloper(t, dir+"/root/usr", `
		for kind in user repo loop; do bin/pawl schema $kind | cmp - share/pawl/schemas/$kind.schema.json; done
		bin/pawl completion bash | cmp - share/bash-completion/completions/pawl
		bin/pawl completion zsh | cmp - share/zsh/vendor-completions/_pawl
		bin/pawl completion fish | cmp - share/fish/vendor_completions.d/pawl.fish
		grep -q 'Apache License' share/doc/pawl/copyright`)
	runAsDeveloper(t, dir, `
		tar -xzf dist/pawl_*.tar.gz --strip-components 1
		cmp pawl root/usr/bin/pawl
		ls LICENSE completions/pawl.bash schemas/loop.schema.json`)
	return dir + "/root/usr/bin/pawl"
}

// installClone runs `go install` in a fresh clone, so that only committed files are used.
func installClone(t *testing.T, root, dir string) string {
	runAsDeveloper(t, dir, fmt.Sprintf(`
		git clone -q 'file://%s' clone
		(cd clone; GOBIN='%s/bin' go install -buildvcs=true ./cmd/pawl)
		rm -rf clone`, root, dir))
	return dir + "/bin/pawl"
}

// checkDependencyReport runs a deps loop in a new repository, and checks that it reports a known vulnerability.
func checkDependencyReport(t *testing.T, u user) {
	t.Helper()
	registry := depstest.Start()
	defer registry.Close()
	registry.Publish("npm pad 2.0.0\nnpm pad 2.0.1\nosv GHSA-1 npm/pad fixed=2.0.1 severity=HIGH")
	// The registry is also the proxy, and refuses any request for a public host.
	u.env = append(registry.Env(), "HTTPS_PROXY="+registry.URL)
	// An empty home directory configures no model, so the report is rule-based.
	u.home = testenv.Dir(t, nil)
	u.repo = testenv.Repo(t, map[string]string{
		"package-lock.json": `{"lockfileVersion": 3, "packages": ` +
			`{"": {"dependencies": {"pad": "^2"}}, "node_modules/pad": {"version": "2.0.0"}}}`,
		".pawl/loops/deps.md": fmt.Sprintf(
			"---\npattern: deps\nlevel: L1\nbudget: {run: $1}\nwith: {osv: %q}\n---\n", registry.URL+"/osv"),
	})
	result := u.pawl(t, "run", "deps")
	report := result.Get("report").Str
	if result.Get("outcome").Str != "done" ||
		!strings.Contains(report, "GHSA-1") || !strings.Contains(report, "pad@2.0.1") {
		t.Errorf("the deps loop ended as %s", result)
	}
}
