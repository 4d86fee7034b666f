package lockfile

import (
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"pawl/internal/pattern/deps/maven"
	"pawl/internal/testenv"
)

// TestDevOnly reads the projects in one archive. A package must be only for tests and tools exactly if its name ends in
// "dev". The files below "poms/" are in the Maven repository.
func TestDevOnly(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/scope.txtar")
	testenv.Must(t, err)
	contents, poms := map[string]string{}, map[string]string{}
	for _, file := range archive.Files {
		if name, ok := strings.CutPrefix(file.Name, "poms/"); ok {
			poms["g:"+name] = string(file.Data)
		} else {
			contents[file.Name] = string(file.Data)
		}
	}
	remote := &maven.Remote{POM: func(_ []maven.Repository, name, _ string) (string, error) {
		return "<project><dependencies>" + poms[name] + "</dependencies></project>", nil
	}}
	projects, failures := (&Reader{Files: filesOf(contents), Remote: remote}).ReadAll()
	if failures != nil || len(projects) != 16 {
		t.Fatalf("read %d projects, with the failures %v", len(projects), failures)
	}
	for _, p := range projects {
		if len(p.Packages) == 0 {
			t.Errorf("%s has no packages", p.File)
		}
		for _, pkg := range p.Packages {
			if want := strings.HasSuffix(pkg.Name, "dev"); pkg.DevOnly != want {
				t.Errorf("%s: DevOnly of %s is %t", p.File, pkg.Name, pkg.DevOnly)
			}
		}
	}
}

func TestBroughtInBy(t *testing.T) {
	p, err := (&Reader{Files: filesOf(map[string]string{"package-lock.json": `{"packages": {
		"": {"dependencies": {"z": "1", "other": "1"}, "devDependencies": {"a": "1"}},
		"node_modules/a": {"version": "1.0.0", "dependencies": {"leaf": "1"}},
		"node_modules/z": {"version": "1.0.0", "dependencies": {"middle": "1"}},
		"node_modules/other": {"version": "1.0.0"},
		"node_modules/middle": {"version": "1.0.0", "dependencies": {"leaf": "1", "z": "1"}},
		"node_modules/leaf": {"version": "1.0.0"}
	}}`})}).Read("package-lock.json")
	testenv.Must(t, err)
	var names []string
	for _, pkg := range p.versionsByName()["leaf"][0].BroughtInBy() {
		names = append(names, pkg.Name)
	}
	if !slices.Equal(names, []string{"z", "a"}) {
		t.Errorf("leaf is brought in by %v", names)
	}
}
