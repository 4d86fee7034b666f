package toolchain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pawl/internal/run"
	"pawl/internal/toolchain"
)

func TestRegistryHostsFollowTheUsersSettings(t *testing.T) {
	m := toolchain.InspectMachine(toolchain.Env{
		"HOME":                t.TempDir(),
		"GOPROXY":             "https://u:secret@go.example.com/x,direct",
		"npm_config_registry": "http://npm.example.com:4873/",
		"HTTPS_PROXY":         "http://web.example.com",
	})
	hosts := fmt.Sprint(m.RegistryHosts())
	for host, want := range map[string]bool{
		"go.example.com:443": true, "npm.example.com:4873": true, "index.crates.io:443": true,
		"proxy.golang.org": false, "registry.npmjs.org": false, "web.example.com": false, "secret": false,
	} {
		if strings.Contains(hosts, host) != want {
			t.Errorf("%s in %s: want %t", host, hosts, want)
		}
	}
}

func TestCorepackCanDownloadYarn(t *testing.T) {
	if hosts := fmt.Sprint(toolchain.SetupHosts(run.Setup{}, nil)); !strings.Contains(hosts, "repo.yarnpkg.com:443") {
		t.Errorf("setup can reach %s", hosts)
	}
}

func TestOnlyASetupThatRunsNoCodeReachesTheStorageOfTheGoProxy(t *testing.T) {
	public := []run.Host{{Name: "proxy.golang.org", Port: 443}}
	storage := run.Host{Name: "storage.googleapis.com", Port: 443}
	for setup, want := range map[run.Setup]bool{
		{Run: "go mod download", Refresh: "go mod download all"}: true,
		{Run: "go mod download && go mod verify"}:                true,
		{Run: "go mod download && npm ci"}:                       false,
		{Run: "go mod download", Refresh: "npm install"}:         false,
		{Run: "go mod download\ngo generate ./..."}:              false,
		{Run: "go mod download; make"}:                           false,
	} {
		if got := slices.Contains(toolchain.SetupHosts(setup, public), storage); got != want {
			t.Errorf("%+v reaches the storage: %t", setup, got)
		}
		if slices.Contains(toolchain.SetupHosts(setup, nil), storage) {
			t.Errorf("%+v reaches the storage without the public proxy", setup)
		}
	}
}

func TestASetupThatMixesGoAndNpmDownloadsItsModulesFirst(t *testing.T) {
	public := []run.Host{{Name: "proxy.golang.org", Port: 443}}
	storage := []run.Host{{Name: "storage.googleapis.com", Port: 443}}
	const inAPI = "(cd 'my api' && GOWORK=off go mod download all)"
	for command, want := range map[string]string{
		"go mod download && npm ci":                         "go mod download",
		"npm ci && " + inAPI + "\ngo mod download; make":    inAPI + "\ngo mod download",
		"(cd api && go get a.test/b@v1.2.0) && go mod tidy": "(cd api && go get a.test/b@v1.2.0)",
		"cd api && go get a.test/b":                         "",
		"npm ci":                                            "",
		"go mod download $(npm ci)":                         "",
		"go mod download || npm ci":                         "",
		"(cd web && go mod download && npm ci)":             "",
		"GOFLAGS=-toolexec=./a go mod download":             "",
		"go mod download && (":                              "",
	} {
		script, hosts := toolchain.Prefetch(command, public)
		if script != want || slices.Equal(hosts, storage) != (want != "") {
			t.Errorf("%q starts with %q, which can reach %s, want %q", command, script, hosts, want)
		}
		for _, allowed := range [][]run.Host{nil, slices.Concat(public, storage)} {
			if script, _ := toolchain.Prefetch(command, allowed); script != "" {
				t.Errorf("%q starts with %q where %s are allowed", command, script, allowed)
			}
		}
	}
}
