package deps

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"pawl/internal/testenv"
)

// TestFormats scans the files of each archive. The file "published" lists the releases on the server, and the file
// "want" lists the expected findings.
func TestFormats(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.txtar")
	testenv.Must(t, err)
	for _, name := range archives {
		t.Run(filepath.Base(name), func(t *testing.T) {
			data, err := os.ReadFile(name)
			testenv.Must(t, err)
			f := newFixture(t, "")
			files := repo{}
			for _, file := range txtar.Parse(data).Files {
				files[file.Name] = strings.ReplaceAll(string(file.Data), "$URL", f.server.URL)
			}
			f.server.Publish(files["published"])
			f.expect(t, files, strings.Split(strings.TrimSpace(files["want"]), "\n")...)
		})
	}
}
