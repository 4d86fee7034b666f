package toolchain_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

func TestDetect(t *testing.T) {
	const node, pytest = `{"scripts":{"test":"jest"},"devDependencies":{}}`, " | test: python -m pytest"
	type files = map[string]string
	for want, project := range map[string]files{
		"":                              {"README": "", "Makefile": "test := 1\nbuild:\n"},
		" | test: make check":           {"Makefile": "lint check: all\n"},
		" | test: go test ./...":        {"go.mod": "", "vendor/modules.txt": "", "Makefile": "test:\n", "tools/test_x.py": ""},
		" | test: npm test":             {"package.json": `{"scripts":{"test":"node --test"}}`},
		"npm install --no-package-lock": {"package.json": `{"scripts":{"test":"echo \"Error: no test specified\""},"dependencies":{}}`},
		"pnpm install --frozen-lockfile | test: pnpm test": {"package.json": node, "pnpm-lock.yaml": ""},
		"yarn install --frozen-lockfile | test: yarn test": {"package.json": node, "yarn.lock": ""},
		"yarn install --immutable | test: yarn test":       {"package.json": node, "yarn.lock": "", ".yarnrc.yml": ""},
		"cargo fetch | test: cargo test --workspace":       {"Cargo.toml": ""},

		"go mod download && npm ci | go-test: go test ./... | node-test: npm test": {"go.mod": "", "package.json": node, "package-lock.json": ""},

		"python3 -m venv .venv && pip install pytest" + pytest:                     {"test_a.py": ""},
		"python3 -m venv .venv && pip install -r requirements.txt pytest" + pytest: {"tests/a.py": "", "requirements.txt": "", "pyproject.toml": "[tool.black]"},
		"python3 -m venv .venv && pip install -e '.[test]' 'a; b>1' c pytest" + pytest: {
			"tests/a.py": "", "poetry.lock": "",
			"pyproject.toml": "[project.optional-dependencies]\ntest=[]\ndev=[]\n[dependency-groups]\ndev=['a; b>1',{include-group='x'}]\nx=['c',{include-group='dev'}]",
		},
	} {
		found, err := toolchain.Detect(toolchain.Files{
			Paths: slices.Sorted(maps.Keys(project)), Read: func(path string) (string, error) { return project[path], nil },
		}, func(string) bool { return false })
		commands := []string{found.Setup.Run}
		for _, gate := range found.Gates {
			commands = append(commands, gate.Name+": "+gate.Run)
		}
		if got := strings.Join(commands, " | "); got != want || err != nil {
			t.Errorf("got  %s (%v)\nwant %s", got, err, want)
		}
	}
}

func TestInvokedScripts(t *testing.T) {
	for command, want := range map[string]string{
		"./check.sh && grep -q x data.txt":            "check.sh",
		"CI=1 timeout 5 bash -e 'ci/run it' input.go": "ci/run it",
		"cd web && node --test run.js | tee log.txt":  "run.js web/run.js",
		"(cd web && ls) && ./ci/check":                "ci/check web/ci/check",
		"sh -c 'python3 -u judge.py main.py'":         "judge.py",
		"pytest a.py::x b.py":                         "a.py b.py",
		"go test ./... && $RUNNER x.sh":               "",
	} {
		if got := strings.Join(toolchain.Invokes(command).Scripts, " "); got != want {
			t.Errorf("`%s` runs %q, want %q", command, got, want)
		}
	}
}

func TestASetupThatCopiesTheProjectIsKnown(t *testing.T) {
	for command, want := range map[string]bool{"pip install .": true, "pip install -q '.[test]' pytest": true, "pip install -e .": false, "pip install -r ./r.txt": false} {
		if (toolchain.Project{}).Declared(command).Builds != want {
			t.Errorf("`%s` copies: %t", command, !want)
		}
	}
}

func TestToolchainsAreTakenAndPrivateFoldersAreNot(t *testing.T) {
	home := testenv.Dir(t, map[string]string{
		".cargo/bin/cargo": "", ".cargo/credentials.toml": "", ".rustup/x": "", ".pyenv/shims/python3": "", ".local/bin/uv": "", ".local/lib/python3.12/x": "",
		".nvm/v20/bin/node": "", ".nvm/v20/lib/node_modules/x": "", "src/other/bin/make": "", "src/other/.env": "", "src/shop/.venv/bin/python": "", "git": "",
	})
	testenv.Sh(t, home, "find . -type f -exec chmod +x {} +")
	path := strings.ReplaceAll("~/src/shop/.venv/bin:~/.cargo/bin:~/.pyenv/shims:~/.local/bin:~/.nvm/v20/bin:~/src/other/bin:~:.", "~", home)
	m := toolchain.Survey(toolchain.Env{"HOME": home, "PATH": path, "ANTHROPIC_API_KEY": "key"}, home+"/src/shop")

	got := strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(m.Readable)), " "), home+"/", "")
	if want := ".cargo/bin .local/bin .nvm/v20 .nvm/v20/bin .pyenv .pyenv/shims .rustup src/other/bin"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if m.Env["RUSTUP_HOME"] != home+"/.rustup" || m.Env["ANTHROPIC_API_KEY"] != "" || m.Installed("python") {
		t.Errorf("the environment is %v", m.Env)
	}
}

func TestAFolderOnThePathIsTakenWhereItReallyIs(t *testing.T) {
	dir := testenv.Dir(t, map[string]string{"real/bin/tool": ""})
	testenv.Sh(t, dir, "ln -s real link")
	if got := toolchain.Survey(toolchain.Env{"HOME": t.TempDir(), "PATH": dir + "/link/bin"}).Env["PATH"]; got != dir+"/real/bin" {
		t.Errorf("the path is %s", got)
	}
}

func TestRegistrySettingsWithAndWithoutCredentials(t *testing.T) {
	home := testenv.Dir(t, map[string]string{
		".npmrc":             "@acme:registry=https://npm.test/\r\n//npm.test/:_authToken=SECRET-npm\r\ncafile=/certs/ca.pem\nmystery=SECRET-odd\ninit-author-name=Somebody\n",
		".cargo/config.toml": "[source.crates-io]\nreplace-with = \"m\"\n[registry]\ntoken = \"SECRET-cargo\"\n",
		".netrc":             "machine registry.test login me password SECRET-netrc\n",
		".config/go/env":     "GOPROXY=https://me:SECRET-go@go.test\n",
	})
	m := toolchain.Survey(toolchain.Env{"HOME": home, "NPM_TOKEN": "SECRET-env", "PIP_INDEX_URL": "https://SECRET-pip@pip.test/", "GITHUB_TOKEN": "SECRET-forge"})

	public := m.Registry(false)
	shown := fmt.Sprint(public.Env, public.Files, public.Readable)
	for _, want := range []string{"@acme:registry=https://npm.test/", "[source.crates-io]\nreplace-with", "GOPROXY:https://go.test", "https://pip.test/", "/certs/ca.pem"} {
		if !strings.Contains(shown, want) || strings.Contains(shown, "SECRET") {
			t.Errorf("without credentials, want %q and no secret in %s", want, shown)
		}
	}
	whole := m.Registry(true)
	shown = fmt.Sprint(whole.Env, whole.Files)
	for _, kind := range []string{"npm", "cargo", "netrc", "go", "env", "pip"} {
		if secret := "SECRET-" + kind; !strings.Contains(shown, secret) || !slices.Contains(whole.Secrets, secret) || strings.Contains(shown, "forge") || slices.Contains(whole.Secrets, "Somebody") {
			t.Errorf("with credentials, want %s in %s and among %q", secret, shown, whole.Secrets)
		}
	}
}
