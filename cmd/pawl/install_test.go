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
	for name, install := range map[string]func(t *testing.T, checkout, dir string) string{"package": unpackDeb, "clone": installClone} {
		t.Run(name, func(t *testing.T) {
			checkout := testenv.Root(t)
			u := newUser(t, modeltest.Sequence(modeltest.Use("edit", "path", "total.sh", "old", "+", "new", "*"), modeltest.Say("Multiplied.")), "")
			u.program = install(t, checkout, testenv.Dir(t, nil))

			build := u.pawl(t, "version")
			if commit := runTool(t, checkout, "git rev-parse HEAD"); build.Get("commit").Str != commit || !regexp.MustCompile(`^\d+\.\d+\.\d+`).MatchString(build.Get("version").Str) {
				t.Errorf("a build of %s says %s", commit, build)
			}
			sweep(t, u)
			goal := u.pawl(t, "goal", "Fix the total")
			if goal.Get("outcome").Str != "done" {
				t.Fatalf("the goal ended as %s", goal)
			}
			testenv.Sh(t, u.repo, "git switch -q "+goal.Get("branch").Str+"; sh test.sh")
		})
	}
}

// runTool runs a script in the developer's own environment, which has Go's caches.
func runTool(t *testing.T, dir, script string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// unpackDeb makes the real release, narrowed to pawl for this machine, since each other target would take minutes to compile.
func unpackDeb(t *testing.T, checkout, dir string) string {
	if _, err := exec.LookPath("dpkg-deb"); err != nil {
		testenv.Missing(t, err)
	}
	whole, err := os.ReadFile(filepath.Join(checkout, ".goreleaser.yaml"))
	testenv.Must(t, err)
	narrow := regexp.MustCompile(`targets: \[.*\]`).ReplaceAllString(string(whole), "targets: [linux_"+runtime.GOARCH+"]")
	narrow = strings.Replace(narrow, "binary: pawl-fleet\n", "binary: pawl-fleet\n    skip: true\n", 1) + fmt.Sprintf("dist: %q\n", dir+"/dist")
	testenv.Must(t, disk.WriteFiles(dir, map[string]string{"goreleaser.yaml": narrow}))
	runTool(t, checkout, fmt.Sprintf(`make release RELEASE_FLAGS='--snapshot --config "%s/goreleaser.yaml"'`, dir))

	runTool(t, dir, "(cd dist; sha256sum --check checksums.txt); dpkg-deb --extract dist/*.deb root")
	if fields := runTool(t, dir, "dpkg-deb --field dist/*.deb Depends Recommends"); !strings.HasPrefix(fields, "Depends: git\nRecommends: bubblewrap") {
		t.Errorf("the package has\n%s", fields)
	}
	runTool(t, dir+"/root/usr", `
		for kind in user repo loop; do bin/pawl schema $kind | cmp - share/pawl/schemas/$kind.schema.json; done
		bin/pawl completion bash | cmp - share/bash-completion/completions/pawl
		bin/pawl completion zsh | cmp - share/zsh/vendor-completions/_pawl
		bin/pawl completion fish | cmp - share/fish/vendor_completions.d/pawl.fish
		grep -q 'Apache License' share/doc/pawl/copyright`)
	runTool(t, dir, "tar -xzf dist/pawl_*.tar.gz --strip-components 1; cmp pawl root/usr/bin/pawl; ls LICENSE completions/pawl.bash schemas/loop.schema.json")
	return dir + "/root/usr/bin/pawl"
}

// installClone installs what is committed.
func installClone(t *testing.T, checkout, dir string) string {
	runTool(t, dir, fmt.Sprintf(`git clone -q 'file://%s' clone; cd clone; GOBIN='%s/bin' go install -buildvcs=true ./cmd/pawl; cd ..; rm -rf clone`, checkout, dir))
	return dir + "/bin/pawl"
}

func sweep(t *testing.T, u user) {
	t.Helper()
	registry := depstest.Start()
	defer registry.Close()
	registry.Publish("npm pad 2.0.0\nnpm pad 2.0.1\nosv GHSA-1 npm/pad fixed=2.0.1 severity=HIGH")
	// As the proxy, it also takes and refuses whatever is meant for a public host. With no model, the report is made by rule alone.
	u.env, u.home = append(registry.Env(), "HTTPS_PROXY="+registry.URL), testenv.Dir(t, nil)
	u.repo = testenv.Repo(t, map[string]string{
		"package-lock.json":   `{"lockfileVersion": 3, "packages": {"": {"dependencies": {"pad": "^2"}}, "node_modules/pad": {"version": "2.0.0"}}}`,
		".pawl/loops/deps.md": fmt.Sprintf("---\npattern: deps\nlevel: L1\nbudget: {run: $1}\nwith: {osv: %q}\n---\n", registry.URL+"/osv"),
	})
	result := u.pawl(t, "run", "deps")
	if report := result.Get("report").Str; result.Get("outcome").Str != "done" || !strings.Contains(report, "GHSA-1") || !strings.Contains(report, "pad@2.0.1") {
		t.Errorf("the sweep ended as %s", result)
	}
}
