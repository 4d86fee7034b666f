package disk

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWithin(t *testing.T) {
	for _, test := range []struct {
		dir, path string
		want      bool
	}{
		{"/a", "/a", true},
		{"/a", "/a/b", true},
		{"/", "/a", true},
		{"/a", "/ab", false},
		{"/a/b", "/a", false},
	} {
		if got := Within(test.dir, test.path); got != test.want {
			t.Errorf("Within(%q, %q) = %v, want %v", test.dir, test.path, got, test.want)
		}
	}
}

func TestReadFileAcceptsOnlySmallRegularFiles(t *testing.T) {
	dir := t.TempDir()
	must(t, WriteFiles(dir, map[string]string{"small": "123", "large": "1234", "dir/file": ""}))
	must(t, unix.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	for name, wantOK := range map[string]bool{"small": true, "large": false, "dir": false, "pipe": false} {
		if _, err := ReadFile(os.OpenFile, filepath.Join(dir, name), 3); (err == nil) != wantOK {
			t.Errorf("reading %s: got the error %v", name, err)
		}
	}
}

func TestMakeDirReplacesALink(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Symlink(t.TempDir(), filepath.Join(dir, "a")))
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	must(t, MakeDir(root, "a/b"))
	for _, name := range []string{"a", "a/b"} {
		if info, err := root.Lstat(name); err != nil || !info.IsDir() {
			t.Errorf("%s is not a directory: %v", name, err)
		}
	}
}

func TestFingerprintIgnoresCaches(t *testing.T) {
	dir := t.TempDir()
	must(t, WriteFiles(dir, map[string]string{"deps/a": "a"}))
	before := Fingerprint(dir, "deps", "missing")
	must(t, WriteFiles(dir, map[string]string{"deps/__pycache__/a": "a", "other": ""}))
	if Fingerprint(dir, "deps", "missing") != before {
		t.Error("a cache or an unrelated file changed the fingerprint")
	}
	must(t, WriteFiles(dir, map[string]string{"deps/a": "changed"}))
	if Fingerprint(dir, "deps", "missing") == before {
		t.Error("a changed file did not change the fingerprint")
	}
}
