package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/tidwall/gjson"

	"pawl/internal/forge/forgetest"
	"pawl/internal/ledger"
	"pawl/internal/pattern/deps/depstest"
	"pawl/internal/testenv"
)

// TestEveryFormatStillOpens checks that Pawl reads what earlier versions wrote and accepted, and that the digests of
// declarations have not changed. testdata/formats/README.md describes the fixtures.
func TestEveryFormatStillOpens(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(fmt.Sprintf("testdata/formats/%d/ledger.sql", ledger.Format())); err != nil {
		t.Errorf("the current format has no recorded ledger (see testdata/formats/README.md): %v", err)
	}
	fixtures, err := filepath.Glob("testdata/formats/[0-9]*/*.txtar")
	testenv.Must(t, err)
	for _, fixture := range fixtures {
		t.Run(strings.TrimPrefix(fixture, "testdata/formats/"), func(t *testing.T) {
			t.Parallel()
			checkFixture(t, fixture)
		})
	}
}

// checkFixture sets up the files and the ledger of a fixture, runs its commands, and compares what they print.
func checkFixture(t *testing.T, fixture string) {
	archive, err := txtar.ParseFile(fixture)
	testenv.Must(t, err)
	files := map[string]string{}
	var checks []txtar.File
	for _, file := range archive.Files {
		if strings.HasPrefix(file.Name, "$ pawl ") {
			checks = append(checks, file)
		} else {
			files[file.Name] = string(file.Data)
		}
	}

	// The fixtures mention real hosts. This proxy refuses anything that would be sent to them.
	proxy := depstest.Start()
	defer proxy.Close()
	home := testenv.Dir(t, files)
	u := user{
		program: "pawl",
		home:    home,
		repo:    home + "/repo",
		env:     []string{"HTTPS_PROXY=" + proxy.URL, "GIT_ALLOW_PROTOCOL=file"},
	}
	testenv.Sh(t, u.repo, "git init -q -b main && git add -A && git commit -qm first")
	if origin := files["origin"]; origin != "" {
		testenv.Sh(t, u.repo, "git remote add origin "+origin)
	}
	dump := strings.TrimSuffix(fixture, ".txtar") + ".sql"
	if _, err := os.Stat(dump); !errors.Is(err, fs.ErrNotExist) {
		restoreLedger(t, home+"/state", dump)
	}

	var lastID string
	for _, check := range checks {
		line, path, _ := strings.Cut(check.Name, " | ")
		args := strings.Fields(strings.ReplaceAll(line, "$RUN", lastID))[2:]
		printed := u.pawl(t, args...)
		lastID = printed.Get("id").Str
		got := printed.Get(cmp.Or(path, "@this"))
		if !gjson.ValidBytes(check.Data) {
			t.Errorf("%s: no value is stored. It prints:\n%s", check.Name, got.Get("@ugly"))
			continue
		}
		for _, difference := range differences("", gjson.ParseBytes(check.Data), got) {
			t.Errorf("%s: %s", check.Name, difference)
		}
	}
}

// restoreLedger creates a ledger in a state directory from a file of SQL statements.
func restoreLedger(tb testing.TB, stateDir, dumpFile string) {
	tb.Helper()
	dump, err := os.ReadFile(dumpFile)
	testenv.Must(tb, err)
	testenv.Must(tb, os.MkdirAll(stateDir, 0o700))
	execSQL(tb, filepath.Join(stateDir, "ledger.db"), string(dump))
}

// differences lists the values of want that are missing or different in got. An object may have additional fields.
func differences(path string, want, got gjson.Result) []string {
	var found []string
	switch {
	case want.IsObject() && got.IsObject():
		fields := got.Map()
		for name, value := range want.Map() {
			found = append(found, differences(path+"."+name, value, fields[name])...)
		}
	case want.IsArray() && got.IsArray() && len(want.Array()) == len(got.Array()):
		items := got.Array()
		for i, item := range want.Array() {
			found = append(found, differences(fmt.Sprint(path, ".", i), item, items[i])...)
		}
	case !got.Exists(), want.Type != got.Type, want.String() != got.String():
		found = append(found, fmt.Sprintf("%s was %.300s, and is %.300s", path, want.Raw, got.Raw))
	}
	return found
}

// TestRecordALedger writes the ledger fixture of a new format. It refuses to overwrite an existing fixture.
func TestRecordALedger(t *testing.T) {
	if os.Getenv("PAWL_TEST_RECORD") == "" {
		t.Skip("only for a new format: see testdata/formats/README.md")
	}
	dump, err := filepath.Abs(fmt.Sprintf("testdata/formats/%d/ledger.sql", ledger.Format()))
	testenv.Must(t, err)
	if _, err := os.Stat(dump); err == nil {
		t.Fatalf("%s already exists, and must never be rewritten", dump)
	}
	runScripts(t, "testdata/formats/record", func(env *testscript.Env, w *world) {
		w.useForge(env, forgetest.GitHub(env.T().(testing.TB)))
		env.Vars = append(env.Vars, "FORGE="+strings.TrimPrefix(w.site.URL, "http://"), "DUMP="+dump)
	})
}
