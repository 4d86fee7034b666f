package toolchain_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

func TestInspectMachineExposesToolchainsAndNoPrivateDirectory(t *testing.T) {
	empty := files{}
	for name := range strings.FieldsSeq(`.cargo/bin/cargo .cargo/credentials.toml .rustup/x .pyenv/shims/python3
		.local/bin/uv .local/lib/python3.12/x .nvm/v20/bin/node .nvm/v20/lib/node_modules/x
		src/other/bin/make src/other/.env src/shop/.venv/bin/python git`) {
		empty[name] = ""
	}
	home := testenv.Dir(t, empty)
	testenv.Sh(t, home, "find . -type f -exec chmod +x {} +")
	const path = "~/src/shop/.venv/bin:~/.cargo/bin:~/.pyenv/shims:~/.local/bin:~/.nvm/v20/bin:~/src/other/bin:~:."
	env := toolchain.Env{"HOME": home, "PATH": strings.ReplaceAll(path, "~", home), "ANTHROPIC_API_KEY": "key"}
	m := toolchain.InspectMachine(env, home+"/src/shop")

	got := strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(m.Readable)), " "), home+"/", "")
	if want := ".cargo/bin .local/bin .nvm/v20 .nvm/v20/bin .pyenv .pyenv/shims .rustup src/other/bin"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if m.Env["RUSTUP_HOME"] != home+"/.rustup" || m.Env["ANTHROPIC_API_KEY"] != "" || m.Installed("python") {
		t.Errorf("the environment is %v", m.Env)
	}
}

func TestInspectMachineResolvesLinksOnThePath(t *testing.T) {
	dir := testenv.Dir(t, files{"real/bin/tool": ""})
	testenv.Sh(t, dir, "ln -s real link")
	m := toolchain.InspectMachine(toolchain.Env{"HOME": t.TempDir(), "PATH": dir + "/link/bin"})
	if got := m.Env["PATH"]; got != dir+"/real/bin" {
		t.Errorf("PATH is %s", got)
	}
}

func TestCommandPathHasAFixedOrder(t *testing.T) {
	m := toolchain.Machine{Env: toolchain.Env{"PATH": "/bin"}}
	got := m.CommandEnv(toolchain.Layout{Tree: "/t", Home: "/h"}, true)["PATH"]
	if want := "/t/.venv/bin:/bin:/h/go/bin:/h/.local/bin:/h/.cargo/bin"; got != want {
		t.Errorf("PATH is %s, want %s", got, want)
	}
}

func TestCreateReplacesLinksAmongTheDownloads(t *testing.T) {
	dir := testenv.Dir(t, files{"private/file": "", "home/file": "", "packages/file": ""})
	testenv.Sh(t, dir, "ln -s ../private packages/go && ln -s ../private packages/cargo")
	layout := toolchain.Layout{Home: dir + "/home", Packages: dir + "/packages", Cache: dir + "/cache"}
	testenv.Must(t, layout.Create(false))
	for _, download := range layout.Downloads() {
		if info, err := os.Lstat(download); err != nil || !info.IsDir() {
			t.Errorf("%s is not a real directory (%v)", download, err)
		}
	}
	if got := testenv.Sh(t, dir, "ls private"); got != "file" {
		t.Errorf("the target of the links holds %q", got)
	}
}
