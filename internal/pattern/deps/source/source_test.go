package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/pattern/deps/depstest"
	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/testenv"
	"pawl/internal/toolchain"
	"pawl/internal/workspace/workspacetest"
)

// directory is a workspace that is only a directory.
type directory struct {
	path    string
	private bool
}

func (d directory) Sources() (string, bool, error) { return d.path, d.private, nil }

func startServer(t *testing.T, published string) (*depstest.Server, run.Host) {
	t.Helper()
	server := depstest.Start()
	t.Cleanup(server.Close)
	server.Publish(published)
	address, err := url.Parse(server.URL)
	testenv.Must(t, err)
	return server, run.HostOf(address)
}

// newSettings returns the settings of a user whose registries are on a server.
func newSettings(t *testing.T, published string) (*depstest.Server, registry.Settings) {
	t.Helper()
	server, host := startServer(t, published)
	env := toolchain.ParseEnv(server.Env())
	settings := registry.Settings{
		User: env, Shared: maps.Clone(env), Registries: []run.Host{host}, Guard: new(proxy.Guard),
		Files: map[string]string{
			toolchain.CargoConfig: server.CargoConfig(), toolchain.MavenSettings: server.MavenSettings(),
		},
	}
	settings.Guard.Allow(host)
	return server, settings
}

// fetchFor looks a package up at version 1.0.0, and fetches a version of it.
func fetchFor(
	t *testing.T, w Workspace, settings registry.Settings, e ecosystem.Ecosystem, name, version string,
) (Release, error) {
	t.Helper()
	client := registry.NewClient(settings, false)
	defer client.Close()
	lookup, err := client.NewLookup(&lockfile.Project{Ecosystem: e, File: "lock"},
		toolchain.Files{Read: func(string) (string, error) { return "", nil }})
	testenv.Must(t, err)
	pkg := &lockfile.Package{Name: name, Version: e.FromOSV("1.0.0")}
	if e == ecosystem.Cargo {
		pkg.Source = "registry+https://example.com/crates.io-index"
	}
	listing, err := lookup(t.Context(), pkg)
	testenv.Must(t, err)
	store, err := Open(w)
	testenv.Must(t, err)
	return store.Fetch(t.Context(), listing, name, e.FromOSV(version))
}

func TestFetchFromEachRegistry(t *testing.T) {
	for _, c := range []struct {
		ecosystem  ecosystem.Ecosystem
		kind, name string
	}{
		{ecosystem.Go, "go", "example.com/A/b"},
		{ecosystem.NPM, "npm", "@scope/a"},
		{ecosystem.Python, "pypi", "a-b"},
		{ecosystem.Python, "pypi", "old-a"},
		{ecosystem.Cargo, "cargo", "abcd"},
		{ecosystem.Maven, "maven", "g.h:a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			const notes = `file=CHANGELOG.md:##+1.2.0\nThird\n##+1.1.0\nSecond\n##+1.0.0\nFirst`
			e := c.ecosystem
			_, settings := newSettings(t, fmt.Sprintf("%s %s %s file=x/y:old\n%[1]s %[2]s %[4]s file=x/y:new %[5]s",
				c.kind, c.name, e.FromOSV("1.0.0"), e.FromOSV("1.1.0"), notes))
			w := directory{path: t.TempDir()}
			for version, want := range map[string]Notes{"1.0.0": {}, "1.1.0": {"CHANGELOG.md", "## 1.1.0\nSecond"}} {
				r, err := fetchFor(t, w, settings, e, c.name, version)
				testenv.Must(t, err)
				content, err := os.ReadFile(filepath.Join(r.Dir, "x/y"))
				if err != nil || (string(content) == "old") != (version == "1.0.0") {
					t.Errorf("%s has %q, %v", version, content, err)
				}
				if got := r.NotesSince(e, e.FromOSV("1.0.0"), 1000); got != want {
					t.Errorf("the notes of %s are %+v", version, got)
				}
			}
			if _, err := fetchFor(t, w, settings, e, c.name, "3.0.0"); err == nil {
				t.Error("a version that does not exist was fetched")
			}
		})
	}
}

func TestOnlyAgentsReadTheSource(t *testing.T) {
	_, settings := newSettings(t, "npm a 1.0.0 code=marker")
	fixture := workspacetest.New(t, nil)
	lease := fixture.Lease()
	testenv.Must(t, lease.Read.Reset(t.Context(), fixture.Spec.Base.Commit))
	_, err := lease.Read.Run(t.Context(), sandbox.Command{Script: "true", Timeout: time.Minute, Stdout: new(bytes.Buffer)})
	testenv.Must(t, err)
	r, err := fetchFor(t, lease.Read, settings, ecosystem.NPM, "a", "1.0.0")
	testenv.Must(t, err)

	command := sandbox.Command{Timeout: time.Minute, Stdout: new(bytes.Buffer)}
	command.Script = "grep -r marker " + r.Dir + " && ! touch " + r.Dir + "/new"
	if exit, err := lease.Read.Run(t.Context(), command); err != nil || !exit.OK() {
		t.Errorf("an agent's command %s: %v: %s", exit, err, command.Stdout)
	}
	testenv.Must(t, lease.Check.Reset(t.Context(), fixture.Spec.Base.Commit))
	if exit, err := lease.Check.Run(t.Context(), command); err != nil || exit.OK() {
		t.Errorf("a gate's command %s: %v", exit, err)
	}
}

func TestCredentials(t *testing.T) {
	other, otherHost := startServer(t, "npm elsewhere 1.0.0")
	server, settings := newSettings(t,
		"npm a 1.0.0\nnpm elsewhere 1.0.0 tarball="+other.URL+"/npm/elsewhere/-/elsewhere-1.0.0.tgz")
	settings.Guard.Allow(otherHost)
	settings.Files[".npmrc"] = strings.TrimPrefix(server.URL, "http:") + "/npm/:_authToken=secret"
	for _, c := range []struct {
		name    string
		private bool
		server  *depstest.Server
		want    string
	}{
		{"a", true, server, "Bearer secret"},
		{"a", false, server, ""},
		{"elsewhere", true, other, ""},
	} {
		_, err := fetchFor(t, directory{t.TempDir(), c.private}, settings, ecosystem.NPM, c.name, "1.0.0")
		testenv.Must(t, err)
		requests := c.server.Requests()
		if got := requests[len(requests)-1].Header.Get("Authorization"); got != c.want {
			t.Errorf("%+v: the archive was requested with %q", c, got)
		}
	}
}

func TestRefusedDownloads(t *testing.T) {
	local := filepath.Join(t.TempDir(), "private.zip")
	testenv.Must(t, os.WriteFile(local, depstest.Zip("", map[string]string{"a": "b"}), 0o600))
	unlisted, _ := startServer(t, "npm unlisted 1.0.0")
	server, settings := newSettings(t, "npm large 1.0.0\nnpm page 1.0.0\nnpm login 1.0.0\nnpm local 1.0.0 tarball=file://"+
		local+"\nnpm unlisted 1.0.0 tarball="+unlisted.URL+"/npm/unlisted/-/unlisted-1.0.0.tgz")
	server.Fail("/npm/large/-/", http.StatusOK, strings.Repeat("x", maxArchive))
	server.Fail("/npm/page/-/", http.StatusOK, "<html>")
	server.Fail("/npm/login/-/", http.StatusUnauthorized, "")
	for name, want := range map[string]string{
		"large":    "larger than 50 MB",
		"page":     "not an archive",
		"login":    "asks for credentials",
		"local":    "not on a web server",
		"unlisted": "does not connect",
	} {
		dir := t.TempDir()
		_, err := fetchFor(t, directory{path: dir}, settings, ecosystem.NPM, name, "1.0.0")
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), want) || len(left) > 0 {
			t.Errorf("%s: got %v, and %v is left", name, err, left)
		}
	}
}

func TestReleasesAreKeptWhileInUse(t *testing.T) {
	server, settings := newSettings(t, "npm a 1.0.0")
	w := directory{path: t.TempDir()}
	r, err := fetchFor(t, w, settings, ecosystem.NPM, "a", "1.0.0")
	testenv.Must(t, err)
	server.Fail("/npm/a/-/", http.StatusNotFound, "")
	_, err = fetchFor(t, w, settings, ecosystem.NPM, "a", "1.0.0")
	testenv.Must(t, err)
	testenv.Must(t, os.Chtimes(r.Dir, time.Time{}, time.Now().Add(-maxAge-time.Hour)))
	if _, err := fetchFor(t, w, settings, ecosystem.NPM, "a", "1.0.0"); err == nil {
		t.Error("an old release was kept")
	}
}

// tarOf returns an archive of headers. A small file has the content "x" or, if it is named so, a NUL byte.
func tarOf(t *testing.T, headers ...tar.Header) []byte {
	t.Helper()
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, header := range headers {
		testenv.Must(t, archive.WriteHeader(&header))
		if header.Size == 1 && strings.HasSuffix(header.Name, "binary") {
			fmt.Fprint(archive, "\x00")
		} else if header.Size == 1 {
			fmt.Fprint(archive, "x")
		}
	}
	testenv.Must(t, compressed.Close())
	return out.Bytes()
}

func TestUnpackKeepsOnlyTextFiles(t *testing.T) {
	dir := t.TempDir()
	top, _, err := unpack(t.Context(), tarOf(t,
		tar.Header{Name: "p/link", Typeflag: tar.TypeSymlink, Linkname: t.TempDir()},
		tar.Header{Name: "p/link/through", Size: 1},
		tar.Header{Name: "p/hard", Typeflag: tar.TypeLink, Linkname: "p/link/through"},
		tar.Header{Name: "p/pipe", Typeflag: tar.TypeFifo},
		tar.Header{Name: "p/binary", Size: 1},
		tar.Header{Name: "p/line\nbreak", Size: 1},
		tar.Header{Name: "./p/script", Size: 1, Mode: 0o4755},
	), dir)
	testenv.Must(t, err)
	var found []string
	testenv.Must(t, fs.WalkDir(os.DirFS(filepath.Join(dir, top)), ".", func(name string, e fs.DirEntry, err error) error {
		if info, _ := e.Info(); err == nil && !e.IsDir() {
			found = append(found, name+" "+info.Mode().String())
		}
		return err
	}))
	if want := []string{"link/through -rw-------", "script -rw-------"}; !slices.Equal(found, want) {
		t.Errorf("unpacked %q", found)
	}
}

func TestUnpackRefuses(t *testing.T) {
	many := map[string]string{}
	for i := range maxEntries + 1 {
		many[fmt.Sprint(i)] = ""
	}
	for _, c := range []struct {
		archive []byte
		want    string
	}{
		{tarOf(t, tar.Header{Name: "p/../../out", Size: 1}), "leads out"},
		{depstest.Zip("/", map[string]string{"out": ""}), "leads out"},
		{tarOf(t, tar.Header{Name: "p/a", Size: maxUnpacked + 1}), "when unpacked"},
		{depstest.Zip("", many), "more than 20000 files"},
		{tarOf(t, tar.Header{Name: strings.Repeat("d/", maxEntries+1) + "a", Size: 1}), "more than 20000 files"},
		{tarOf(t, tar.Header{Name: "p/a", Size: 2}), "damaged"},
		{tarOf(t, tar.Header{Name: "p/binary", Size: 1}), "no text files"},
	} {
		if _, size, err := unpack(t.Context(), c.archive, t.TempDir()); err == nil || size > 0 ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v after %d bytes, want %q", err, size, c.want)
		}
	}
}

func TestCutEntries(t *testing.T) {
	for _, heading := range []string{
		"## [%s] - 2020-01-02", "# v%s", "## name@%s", "### [%s](https://example.com/v0.1.0...v9.0.0) (2020-01-02)",
		"%s / 2020-01-02\n====", "Version %s\n----", "%s (2020-01-02)", "**%s**", "## 2020-01-02, Version %s", "%s",
		"name %s (2020-01-02)",
	} {
		entry := func(version string) string {
			return fmt.Sprintf(heading, version) + "\n* Drop 0.9.0.\n3.12 is now supported.\n```\n# 0.1.0\n```\n"
		}
		want := entry("1.10.0") + entry("1.10.0-rc.1") + entry("1.9.1")
		notes := "# Changes\n" + entry("2.0.0") + want + entry("1.9.0") + entry("1.2.0")
		if got := cutEntries(ecosystem.NPM, notes, "1.9.0", "1.10.0"); got != strings.TrimSpace(want) {
			t.Errorf("with %q, got:\n%s", heading, got)
		}
	}
	const want = "# 1.1.0\n## Support for Python 3.12\nYes"
	if got := cutEntries(ecosystem.Python, want+"\n## 1.0.1\nNo\n# 1.0\n", "1.0.1", "1.1"); got != want {
		t.Errorf("with nested headings, got:\n%s", got)
	}
}

func TestNotesInAFileForEachRelease(t *testing.T) {
	r := Release{Version: "1.10", Dir: testenv.Dir(t, map[string]string{
		"docs/releases/1.8.txt": "eight", "docs/releases/1.9.txt": "nine", "docs/releases/1.10.txt": "\ufefften\x1b[0m\r\n",
		"docs/releases/2.0.txt": "two",
	})}
	if got, want := r.NotesSince(ecosystem.Python, "1.8", 1000), (Notes{"docs/releases", "ten\n\nnine"}); got != want {
		t.Errorf("got %+v", got)
	}
}
