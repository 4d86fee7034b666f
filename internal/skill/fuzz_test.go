package skill

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzRead(f *testing.F) {
	f.Add("---\nname: a\ndescription: Use it for: \"this\"\n---\nSteps.\n")
	f.Add("\n---\nName: &n Other\ndescription: >\n  Two\n  lines\ncompatibility: *n\nmetadata: {a: [b]}\n---")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, source string) {
		load := func(source string) Found {
			if err := os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte(source), 0o600); err != nil {
				t.Fatal(err)
			}
			found, _ := read(dir)
			return found
		}
		got := load(source)
		// The name and the description go into every request, as one line of a list.
		length := utf8.RuneCountInString(got.Description)
		fitsLine := length <= maxDescription && !strings.ContainsFunc(got.Name+got.Description, unicode.IsControl)
		if got.Error == "" && (got.Name == "" || length == 0 || !fitsLine) {
			t.Errorf("it is %+v", got)
		}
		if strings.ContainsAny(source, "\r\ufeff\uFFFD") {
			return
		}
		if windows := load("\ufeff" + strings.ReplaceAll(source, "\n", "\r\n")); !reflect.DeepEqual(got, windows) {
			t.Errorf("it is %+v, and with a byte order mark and CRLF %+v", got, windows)
		}
	})
}
