package deps

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"pawl/internal/disk"
	"pawl/internal/testenv"
	"pawl/internal/text"
)

// TestFormats scans the files of each archive. The file "published" lists the releases on the server, and the file
// "want" lists the expected findings. The files below "after/" are those that the edits among them must produce.
func TestFormats(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.txtar")
	testenv.Must(t, err)
	for _, name := range archives {
		t.Run(filepath.Base(name), func(t *testing.T) {
			data, err := os.ReadFile(name)
			testenv.Must(t, err)
			f := newFixture(t, "")
			files, after := repo{}, repo{}
			for _, file := range txtar.Parse(data).Files {
				content := strings.ReplaceAll(string(file.Data), "$URL", f.server.URL)
				if name, ok := strings.CutPrefix(file.Name, "after/"); ok {
					after[name] = content
				} else {
					files[file.Name] = content
				}
			}
			f.server.Publish(files["published"])
			f.expect(t, files, strings.Split(strings.TrimSpace(files["want"]), "\n")...)
			edited := f.applyEdits(t, files)
			for name, want := range after {
				if edited[name] != want {
					t.Errorf("after the updates, %s is:\n%s", name, edited[name])
				}
			}
		})
	}
}

// applyEdits runs each script that needs no package manager, checks its effect as a run does, and returns the files.
func (f *fixture) applyEdits(t *testing.T, files repo) repo {
	t.Helper()
	dir := t.TempDir()
	testenv.Must(t, disk.WriteFiles(dir, files))
	for _, found := range f.sweep.scanFiles(t.Context(), files.files()).Findings {
		if !strings.HasSuffix(found.Script, ".pawl") {
			continue
		}
		script := exec.CommandContext(t.Context(), "sh", "-c", found.Script)
		script.Dir = dir
		if output, err := script.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", found.Script, err, output)
		}
		after := repo{}
		for name := range files {
			content, err := os.ReadFile(filepath.Join(dir, name))
			testenv.Must(t, err)
			after[name], err = text.Decode(content)
			testenv.Must(t, err)
		}
		if err := f.sweep.checkUpdate(found, files.files(), after.files()); err != nil {
			t.Errorf("%s: %v", found.Script, err)
		}
		files = after
	}
	return files
}
