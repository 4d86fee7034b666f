package git

import (
	"strings"
	"testing"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

// No part of a login is kept with a repository's runs, or shown with them.
func FuzzOrigin(f *testing.F) {
	const password = "hunter2hunter2"
	f.Add("me", "", "example.com/a/b.git")
	f.Add("me@example.com", "%zz", "example.com:8443/a")
	f.Fuzz(func(t *testing.T, user, more, rest string) {
		if strings.Contains(user+more+rest, password) || strings.ContainsAny(user+more, "/?#") {
			t.Skip("git would not take it for a login")
		}
		address := "https://" + user + ":" + password + more + "@" + rest
		if origin, key := parseOrigin(address), originKey(address, "/"); strings.Contains(origin.String()+key, password) {
			t.Errorf("%q has the origin %s and the key %q", address, &origin, key)
		}
	})
}

// The search for secrets rests on this: no name or content hides a line.
func FuzzAdded(f *testing.F) {
	f.Add("a b", "+++ b\n>c\n\\ No newline")
	f.Add("\"é\t\"", "\x00\r\n")
	dir := testenv.Repo(f, nil)
	store := &Store{git: runner{dir: dir, env: testenv.Env()}}
	f.Fuzz(func(t *testing.T, name, content string) {
		var blob, tree, got strings.Builder
		testenv.Must(t, store.git.stream(t.Context(), strings.NewReader(content), &blob, "hash-object", "-w", "--stdin"))
		entry := "100644 blob " + strings.TrimSpace(blob.String()) + "\t" + name + "\x00"
		if name == "" || strings.Contains(name, "\x00") || store.git.stream(t.Context(), strings.NewReader(entry), &tree, "mktree", "-z") != nil {
			t.Skip("it is no file's name")
		}
		testenv.Must(t, store.Each(t.Context(), run.Commit(strings.TrimSpace(tree.String())), func(path, lines string) error {
			if got.WriteString(lines); path != name {
				t.Errorf("got the name %q", path)
			}
			return nil
		}))
		if got.String() != content && got.String() != content+"\n" {
			t.Errorf("got %q", &got)
		}
	})
}
