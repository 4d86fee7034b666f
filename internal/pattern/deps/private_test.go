package deps

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestCredentialsGoOnlyToTheirOwnRegistry(t *testing.T) {
	f := newFixture(t, "npm a 1.0.0\ngo example.com/a v1.0.0\npypi a 1.0\ncargo a 1.0.0")
	scoped := newFixture(t, "npm @corp/b 1.0.0\nnpm @leak/c 1.0.0")
	f.addUserRegistry(scoped.host())
	settings, host := f.sweep.Settings, f.host().String()
	maps.Copy(settings.User, map[string]string{
		"MINE":                          "mine",
		"MODEL_KEY":                     "private",
		"CARGO_REGISTRIES_MIRROR_TOKEN": "crate",
	})
	settings.Shared["NPM_TOKEN"] = "shared"
	settings.Files[".npmrc"] = "\ufeff//" + host + "/npm/:_authToken=${MINE}\r\n"
	settings.Files[".netrc"] = "machine " + host + " login u password p\n"

	files := npmProject("a 1.0.0", "@corp/b 1.0.0", "@leak/c 1.0.0")
	files[".npmrc"] = fmt.Sprintf(`@corp:registry=http://%[1]s/npm
//%[1]s/npm/:_authToken=${NPM_TOKEN}${MODEL_KEY}
@leak:registry=http://%[1]s/npm/${MODEL_KEY}`, scoped.host())
	files["go.mod"] = "module m\nrequire example.com/a v1.0.0"
	files["requirements.txt"] = "a==1.0"
	files["Cargo.lock"] = cargoLock
	f.expect(t, files)

	want := map[string]string{"npm": "Bearer mine", "go": "Basic dTpw", "pypi": "Basic dTpw", "cargo": "crate"}
	for _, r := range f.server.Requests() {
		service := strings.Split(r.URL.Path, "/")[1]
		if got := r.Header.Get("Authorization"); got != want[service] {
			t.Errorf("%s got %q, want %q", r.URL, got, want[service])
		}
	}
	if n := len(scoped.server.Requests()); n != 2 {
		t.Errorf("the registry for scopes got %d requests, want 2", n)
	}
	for _, r := range scoped.server.Requests() {
		if got := r.Header.Get("Authorization"); got != "Bearer shared" {
			t.Errorf("%s got %q", r.URL, got)
		}
	}
}

func TestARepositoryCannotSendCredentialsToARegistryOfItsChoice(t *testing.T) {
	f := newFixture(t, "")
	other := newFixture(t, "npm @corp/b 1.0.0\npypi a 1.0\npypi b 1.0\ncargo a 1.0.0")
	settings := f.sweep.Settings
	settings.Guard.Allow(other.host()) // This server plays a public host.
	settings.Shared["NPM_TOKEN"] = "shared"
	maps.Copy(settings.User, map[string]string{"CARGO_REGISTRIES_CORP_TOKEN": "crate", "UV_INDEX_CORP_PASSWORD": "uv"})
	settings.Files[".netrc"] = "machine 127.0.0.1 login u password p\n"

	files := npmProject("@corp/b 1.0.0")
	for name, content := range map[string]string{
		".npmrc":               "@corp:registry=http://HOST/npm\n//HOST/npm/:_authToken=${NPM_TOKEN}",
		"requirements.txt":     "--index-url http://${NPM_TOKEN}@HOST/pypi\na==1.0",
		"sub/requirements.txt": "--index-url http://HOST/pypi\nb==1.0",
		"sub/pyproject.toml":   "[[tool.uv.index]]\nname = 'corp'\nurl = 'http://HOST/pypi'",
		".cargo/config.toml":   "[registries.corp]\nindex = 'sparse+http://HOST/cargo/'",
		"Cargo.lock": "package = [{name='m', dependencies=['a']}, " +
			"{name='a', version='1.0.0', source='sparse+http://HOST/cargo/'}]",
	} {
		files[name] = strings.ReplaceAll(content, "HOST", other.host().String())
	}
	f.expect(t, files)

	if n := len(other.server.Requests()); n != 4 {
		t.Errorf("the registry got %d requests, want 4", n)
	}
	const emptyLogin = "Basic Og=="
	for _, r := range other.server.Requests() {
		if got := r.Header.Get("Authorization"); got != "" && got != emptyLogin {
			t.Errorf("%s got %q", r.URL, got)
		}
	}
}

func TestPrivatePackagesAreNotSentToThePublicOSV(t *testing.T) {
	f := newFixture(t, `
		npm a 1.0.0
		npm @corp/b 1.0.0
		go corp.example/c v1.0.0
		osv A-1 npm/a
		osv A-2 npm/@corp/b
		osv A-3 Go/corp.example/c
	`)
	f.sweep.Settings.Shared["GOPRIVATE"] = "corp.example"
	f.sweep.Settings.Shared["GONOPROXY"] = "none"
	files := npmProject("a 1.0.0", "@corp/b 1.0.0")
	files[".npmrc"] = "@corp:registry=" + f.server.URL + "/corp"
	files["go.mod"] = "module m\nrequire corp.example/c v1.0.0"

	got := strings.Join(f.scanLines(t, files), "\n")
	if !strings.Contains(got, "A-2") || !strings.Contains(got, "A-3") {
		t.Errorf("an API that the loop specifies must be asked about every package, but got:\n%s", got)
	}

	f.sweep.publicOSV = f.sweep.Options.OSV
	f.sweep.Options.OSV = ""
	got = strings.Join(f.scanLines(t, files), "\n")
	if !strings.Contains(got, "A-1") || strings.Contains(got, "A-2") || strings.Contains(got, "A-3") {
		t.Errorf("the public API must be asked only about public packages, but got:\n%s", got)
	}
	remarks := fmt.Sprint(f.sweep.scanFiles(t.Context(), files.files()).Remarks)
	if !strings.Contains(remarks, "2 private packages") {
		t.Errorf("the remarks are %s", remarks)
	}
}

func TestOnlyAModuleInGOPRIVATEMayBeAtAPrivateAddress(t *testing.T) {
	// The fixture has no go command, so a lookup that is allowed fails before it connects.
	for pattern, want := range map[string]string{
		"127.0.0.1/acme": "go is not installed",
		"127.0.0.1/else": "does not connect",
		"*":              "does not connect",
	} {
		f := newFixture(t, "")
		f.sweep.Settings.Shared["GOPROXY"] = "direct"
		f.sweep.Settings.Shared["GOPRIVATE"] = pattern
		got := f.scanLines(t, repo{"go.mod": "module m\nrequire 127.0.0.1/acme/lib v1.0.0"})
		if !strings.Contains(strings.Join(got, "\n"), want) {
			t.Errorf("with GOPRIVATE=%s, got %q, want %q", pattern, got, want)
		}
	}
}
