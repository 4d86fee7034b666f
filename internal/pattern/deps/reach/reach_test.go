package reach

import (
	"fmt"
	"strings"
	"testing"

	"pawl/internal/pattern/deps/depstest"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/osv"
	"pawl/internal/testenv"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
	"pawl/internal/workspace/workspacetest"
)

const published = `
go example.com/lib v1.0.0 code=func+Bad(){};func+Unused(){};func+Wrap(){Bad()};func+InTest(){}
go example.com/check v1.0.0 code=func+Bad(){}
go example.com/fork v1.0.0 file=go.mod:module+example.com/original file=code.go:package+original;func+Bad(){}
go example.com/cloud v1.0.0
osv TAG Go/example.com/cloud
osv CALLED Go/example.com/lib symbol=example.com/lib:Bad
osv ALIAS Go/example.com/lib alias=CALLED
osv UNUSED Go/example.com/lib symbol=example.com/lib:Unused
osv UNUSED-ALIAS Go/example.com/lib alias=UNUSED
osv IN-TEST Go/example.com/lib symbol=example.com/lib:InTest
osv VAGUE Go/example.com/lib
osv TOOL Go/example.com/check
osv FORK Go/example.com/fork symbol=example.com/fork:Bad
osv STD Go/stdlib fixed=1.21.1 symbol=unicode/utf8:RuneLen
`

// check runs Check on a module in the directory "it's", and returns a line for each advisory, by its first ID.
func check(t *testing.T, code string) map[string]string {
	t.Helper()
	testenv.Integration(t)
	server := depstest.Start()
	t.Cleanup(server.Close)
	server.Publish(published)
	dir := testenv.Dir(t, map[string]string{
		"go.mod": "module example.com/m\ngo 1.21.0\nreplace example.com/original => example.com/fork v1.0.0\n" +
			"require (\nexample.com/lib v1.0.0\nexample.com/check v1.0.0\nexample.com/original v1.0.0\n" +
			"example.com/cloud v1.0.0\n)",
	})
	sums := testenv.Sh(t, dir, "export GOMODCACHE=$PWD/cache "+strings.Join(server.Env(), " ")+
		"; go mod download all; cat go.sum")
	f := workspacetest.New(t, map[string]string{
		"go.work":      "go 1.21.0",
		"it's/go.mod":  testenv.Sh(t, dir, "cat go.mod"),
		"it's/go.sum":  sums,
		"it's/main.go": code,
		"it's/main_test.go": `package main; import ("example.com/check"; "example.com/lib")
			func init() { check.Bad(); lib.InTest() }`,
		"it's/tools.go": "//go:build tools\n\npackage main; import _ \"example.com/check\"",
		"it's/cloud.go": "//go:build cloud\n\npackage main; import _ \"example.com/cloud\"",
	})
	env := toolchain.ParseEnv(append(server.Env(), testenv.Env()...))
	env["HOME"] = t.TempDir()
	f.Config.Machine = toolchain.InspectMachine(env)
	files, err := workspace.Files(t.Context(), f.Config.Store, f.Spec.Base.Commit)
	testenv.Must(t, err)
	p, err := (&lockfile.Reader{Files: files}).Read("it's/go.mod")
	testenv.Must(t, err)

	records := map[string]string{}
	for line := range strings.Lines(published) {
		if words := strings.Fields(line); len(words) > 0 && words[0] == "osv" {
			records[words[1]+".json"] = string(server.Record(words[1]))
		}
	}
	database, err := osv.ReadDir(testenv.Dir(t, records))
	testenv.Must(t, err)
	var installed []osv.Package
	for _, pkg := range p.Packages {
		installed = append(installed, osv.Package{Ecosystem: p.Ecosystem, Name: pkg.Name, Version: pkg.Version})
	}
	matches := database.Match(installed)

	results, lines := Check(t.Context(), f.Lease().Read, p, files, matches), map[string]string{}
	for pkg, records := range matches {
		for _, advisory := range osv.Merge(pkg, records) {
			lines[advisory.IDs[0]] = fmt.Sprint(results.For(pkg.Name, advisory))
		}
	}
	return lines
}

func TestCheck(t *testing.T) {
	got := check(t, `package main
import ("example.com/lib"; "example.com/original"; "unicode/utf8")
func main() { helper(); original.Bad(); utf8.RuneLen('a') }
func helper() {
	lib.Wrap()
}`)
	want := map[string]string{
		"ALIAS":   "{called  it's/main.go 5 [m.helper lib.Wrap lib.Bad]}",
		"STD":     "{called  it's/main.go 3 [m.main utf8.RuneLen]}",
		"UNUSED":  "{not-called   0 []}",
		"IN-TEST": "{not-called   0 []}",
		"TOOL":    "{not-built   0 []}",
		"TAG":     "{unknown it's/cloud.go imports it, but only for another platform or under a build tag  0 []}",
		"VAGUE":   "{unknown the advisory names no function  0 []}",
		"FORK":    "{unknown govulncheck cannot follow calls into a module that replaces another  0 []}",
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got:\n%v\nwant:\n%v", got, want)
	}
}

func TestFailureIsUnknown(t *testing.T) {
	for code, want := range map[string]string{
		`package main; func main() { missing() }`:      "undefined: missing",
		`package main; import _ "example.com/nowhere"`: "example.com/nowhere",
	} {
		got := check(t, code)
		for id, line := range got {
			if !strings.HasPrefix(line, "{unknown") || !strings.Contains(line, want) {
				t.Errorf("%s: %s", id, line)
			}
		}
		if len(got) == 0 {
			t.Error("there are no results")
		}
	}
}

func TestIncompleteOutputIsAnError(t *testing.T) {
	for _, output := range []string{"", `{"config": {}}`, `{"SBOM": {}} {"finding": {"osv": "0", "tr`} {
		if readFindings(strings.NewReader(output), []query{{module: &lockfile.Package{}}}, nil) == nil {
			t.Errorf("%q was accepted", output)
		}
	}
}
