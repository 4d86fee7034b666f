package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pawl/internal/ledger"
	"pawl/internal/testenv"
)

// TestUnfinishedRunsResume completes runs that an earlier version left unfinished.
// testdata/formats/README.md describes the fixtures.
func TestUnfinishedRunsResume(t *testing.T) {
	t.Parallel()
	fixtures, err := filepath.Glob("testdata/formats/[0-9]*/unfinished")
	if err != nil || len(fixtures) == 0 {
		t.Fatalf("found no fixture: %v", err)
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(filepath.Dir(fixture)), func(t *testing.T) {
			runScripts(t, fixture, func(env *testscript.Env, _ *world) { restoreState(env, fixture) })
		})
	}
}

// restoreState gives a script the repository, the ledger and the checkpoints of a fixture.
func restoreState(env *testscript.Env, fixture string) {
	tb := env.T().(testing.TB)
	fixture, err := filepath.Abs(fixture)
	testenv.Must(tb, err)
	// The origin identifies the repository, and is never contacted.
	env.Setenv("GIT_ALLOW_PROTOCOL", "file")
	testenv.Sh(tb, env.Cd, fmt.Sprintf(`git fast-import --quiet --force < '%s/repo.export'; git reset -q --hard
		git remote add origin https://git.example.com/dev/shop`, fixture))

	state := filepath.Join(env.Getenv("PAWL_HOME"), "state")
	restoreLedger(tb, state, filepath.Join(fixture, "ledger.sql"))
	testenv.Sh(tb, state, fmt.Sprintf(`for export in '%s'/store-*.export; do
		name=${export##*store-}; export GIT_DIR=repos/${name%%.export}/git
		mkdir -p $GIT_DIR/info; git init -q --bare --template= --initial-branch=none; git fast-import --quiet < "$export"
		echo '* -text -eol -filter -ident -working-tree-encoding' > $GIT_DIR/info/attributes
	done`, fixture))
}

// TestRecordUnfinishedRuns writes the fixture of the current format. It refuses to overwrite an existing fixture.
func TestRecordUnfinishedRuns(t *testing.T) {
	release := os.Getenv("PAWL_TEST_RELEASE")
	if release == "" {
		t.Skip("only for a release: see testdata/formats/README.md")
	}
	fixture, err := filepath.Abs(fmt.Sprintf("testdata/formats/%d/unfinished", ledger.Format()))
	testenv.Must(t, err)
	if _, err := os.Stat(filepath.Join(fixture, "ledger.sql")); err == nil {
		t.Fatalf("%s already exists, and must never be rewritten", fixture)
	}
	runScripts(t, "testdata/formats/record/unfinished", func(env *testscript.Env, _ *world) {
		env.Setenv("PATH", strings.Join([]string{release, env.Getenv("PATH")}, string(filepath.ListSeparator)))
		env.Setenv("GIT_ALLOW_PROTOCOL", "file")
		env.Setenv("FIXTURE", fixture)
	})
}
