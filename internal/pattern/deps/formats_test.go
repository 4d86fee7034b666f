package deps

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// TestFormats scans each archive's files against its "published", and expects its "want".
func TestFormats(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	for _, name := range archives {
		t.Run(filepath.Base(name), func(t *testing.T) {
			data, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			b, files := newBench(t, ""), repo{}
			for _, file := range txtar.Parse(data).Files {
				files[file.Name] = strings.ReplaceAll(string(file.Data), "$URL", b.URL)
			}
			b.Publish(files["published"])
			b.expect(t, files, strings.Split(strings.TrimSpace(files["want"]), "\n")...)
		})
	}
}

func TestCredentialsGoOnlyWhereTheyAreBound(t *testing.T) {
	b, other := newBench(t, "npm a 1.0.0\ngo example.com/a v1.0.0\npypi a 1.0\ncargo a 1.0.0"), newBench(t, "npm @corp/b 1.0.0\nnpm @leak/c 1.0.0")
	host := b.Listener.Addr().String()
	b.own(other.host())
	maps.Copy(b.Settings.User, map[string]string{"MINE": "mine", "MODEL_KEY": "private", "CARGO_REGISTRIES_MIRROR_TOKEN": "crate"})
	b.Settings.Shared["NPM_TOKEN"] = "shared"
	b.Settings.Files[".npmrc"] = "\ufeff//" + host + "/npm/:_authToken=${MINE}\r\n"
	b.Settings.Files[".netrc"] = "machine " + host + " login u password p\n"
	files := npmProject("a 1.0.0", "@corp/b 1.0.0", "@leak/c 1.0.0")
	files[".npmrc"] = "@corp:registry=" + other.URL + "/npm\n" + strings.TrimPrefix(other.URL, "http:") + "/npm/:_authToken=${NPM_TOKEN}${MODEL_KEY}\n@leak:registry=" + other.URL + "/npm/${MODEL_KEY}"
	files["go.mod"], files["requirements.txt"] = "module m\nrequire example.com/a v1.0.0", "a==1.0"
	files["Cargo.lock"] = "package = [{name='m', dependencies=['a']}, {name='a', version='1.0.0', source='registry+https://example.com/crates.io-index'}]"
	b.expect(t, files)
	for _, r := range b.Requests() {
		kind := strings.Split(r.URL.Path, "/")[1]
		if want := map[string]string{"npm": "Bearer mine", "go": "Basic dTpw", "pypi": "Basic dTpw", "cargo": "crate"}[kind]; r.Header.Get("Authorization") != want {
			t.Errorf("%s got %q", r.URL, r.Header.Get("Authorization"))
		}
	}
	if len(other.Requests()) != 2 {
		t.Errorf("the scopes' registry got %d requests", len(other.Requests()))
	}
	for _, r := range other.Requests() {
		if r.Header.Get("Authorization") != "Bearer shared" {
			t.Errorf("%s got %q", r.URL, r.Header.Get("Authorization"))
		}
	}
}

func TestARepositoryCannotSendCredentialsToARegistryOfItsChoice(t *testing.T) {
	b, theirs := newBench(t, ""), newBench(t, "npm @corp/b 1.0.0\npypi a 1.0\npypi b 1.0\ncargo a 1.0.0")
	b.Settings.Guard.Allow(theirs.host()) // It stands for a public host.
	b.Settings.Shared["NPM_TOKEN"] = "shared"
	maps.Copy(b.Settings.User, map[string]string{"CARGO_REGISTRIES_CORP_TOKEN": "crate", "UV_INDEX_CORP_PASSWORD": "uv"})
	b.Settings.Files[".netrc"] = "machine 127.0.0.1 login u password p\n"
	files := npmProject("@corp/b 1.0.0")
	files[".npmrc"] = "@corp:registry=" + theirs.URL + "/npm\n" + strings.TrimPrefix(theirs.URL, "http:") + "/npm/:_authToken=${NPM_TOKEN}"
	files["requirements.txt"] = "--index-url " + strings.Replace(theirs.URL, "//", "//${NPM_TOKEN}@", 1) + "/pypi\na==1.0"
	files["sub/requirements.txt"] = "--index-url " + theirs.URL + "/pypi\nb==1.0"
	files["sub/pyproject.toml"] = "[[tool.uv.index]]\nname = 'corp'\nurl = '" + theirs.URL + "/pypi'"
	files[".cargo/config.toml"] = "[registries.corp]\nindex = 'sparse+" + theirs.URL + "/cargo/'"
	files["Cargo.lock"] = "package = [{name='m', dependencies=['a']}, {name='a', version='1.0.0', source='sparse+" + theirs.URL + "/cargo/'}]"
	b.expect(t, files)
	if len(theirs.Requests()) != 4 {
		t.Errorf("the registry got %d requests", len(theirs.Requests()))
	}
	for _, r := range theirs.Requests() {
		// The second is a login without a name or a password.
		if got := r.Header.Get("Authorization"); got != "" && got != "Basic Og==" {
			t.Errorf("%s got %q", r.URL, got)
		}
	}
}
