package git

import (
	"strings"
	"testing"

	"pawl/internal/testenv"
)

// FuzzOrigin checks that the password in a remote's URL is neither stored with a repository's runs nor shown.
func FuzzOrigin(f *testing.F) {
	const password = "hunter2hunter2"
	f.Add("me", "", "example.com/a/b.git")
	f.Add("me@example.com", "%zz", "example.com:8443/a")
	f.Fuzz(func(t *testing.T, user, suffix, rest string) {
		if strings.Contains(user+suffix+rest, password) || strings.ContainsAny(user+suffix, "/?#") {
			t.Skip("git would not treat the password as part of a login")
		}
		url := "https://" + user + ":" + password + suffix + "@" + rest
		origin, key := parseOrigin(url), KeyForURL(url)
		if strings.Contains(origin.String()+key, password) {
			t.Errorf("%q has the origin %s and the key %q", url, &origin, key)
		}
	})
}

// FuzzAdded checks that no file name or content can hide an added line. The scan for credentials depends on that.
func FuzzAdded(f *testing.F) {
	f.Add("a b", "+++ b\n>c\n\\ No newline")
	f.Add("\"é\t\"", "\x00\r\n")
	git := runner{dir: testenv.Repo(f, nil), env: testenv.Env()}
	f.Fuzz(func(t *testing.T, name, content string) {
		blob, err := git.runWithInput(t.Context(), content, "hash-object", "-w", "--stdin")
		testenv.Must(t, err)
		tree, err := git.runWithInput(t.Context(), "100644 blob "+blob+"\t"+name+"\x00", "mktree", "-z")
		if err != nil || name == "" || strings.Contains(name, "\x00") {
			t.Skip("the file name is not valid")
		}
		var got strings.Builder
		err = Search{git: git, commit: tree}.EachFile(t.Context(), func(path, lines string) error {
			if path != name {
				t.Errorf("got the name %q", path)
			}
			got.WriteString(lines)
			return nil
		})
		testenv.Must(t, err)
		if got.String() != content && got.String() != content+"\n" {
			t.Errorf("got %q", &got)
		}
	})
}
