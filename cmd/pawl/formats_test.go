package main

import (
	"cmp"
	"database/sql"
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

// TestEveryFormatStillOpens holds the promise of compatibility. testdata/formats/README.md describes its files.
func TestEveryFormatStillOpens(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(fmt.Sprintf("testdata/formats/%d/ledger.sql", ledger.Format())); err != nil {
		t.Errorf("this format needs a ledger of its own, as testdata/formats/README.md says: %v", err)
	}
	fixtures, err := filepath.Glob("testdata/formats/[0-9]*/*.txtar")
	testenv.Must(t, err)
	for _, fixture := range fixtures {
		t.Run(strings.TrimPrefix(fixture, "testdata/formats/"), func(t *testing.T) {
			t.Parallel()
			openFixture(t, fixture)
		})
	}
}

func openFixture(t *testing.T, fixture string) {
	archive, err := txtar.ParseFile(fixture)
	testenv.Must(t, err)
	files := map[string]string{}
	var commands []txtar.File
	for _, file := range archive.Files {
		if strings.HasPrefix(file.Name, "$ pawl ") {
			commands = append(commands, file)
		} else {
			files[file.Name] = string(file.Data)
		}
	}
	home := testenv.Dir(t, files)
	// The fixtures name hosts. As the proxy, this refuses whatever would be sent to one.
	proxy := depstest.Start()
	defer proxy.Close()
	u := user{program: "pawl", home: home, repo: home + "/repo", env: []string{"HTTPS_PROXY=" + proxy.URL, "GIT_ALLOW_PROTOCOL=file"}}
	testenv.Sh(t, u.repo, "git init -q -b main && git add -A && git commit -qm first")
	if origin := files["origin"]; origin != "" {
		testenv.Sh(t, u.repo, "git remote add origin "+origin)
	}
	if dump, err := os.ReadFile(strings.TrimSuffix(fixture, ".txtar") + ".sql"); !errors.Is(err, fs.ErrNotExist) {
		testenv.Must(t, errors.Join(err, restore(t, home+"/state", string(dump))))
	}

	var last string
	for _, command := range commands {
		line, path, _ := strings.Cut(command.Name, " | ")
		got := u.pawl(t, strings.Fields(strings.ReplaceAll(line, "$RUN", last))[2:]...)
		last, got = got.Get("id").Str, got.Get(cmp.Or(path, "@this"))
		if !gjson.ValidBytes(command.Data) {
			t.Errorf("%s: no value is stored. It prints:\n%s", command.Name, got.Get("@ugly"))
			continue
		}
		for _, difference := range differences("", gjson.ParseBytes(command.Data), got) {
			t.Errorf("%s: %s", command.Name, difference)
		}
	}
}

func restore(tb testing.TB, dir, dump string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	db, err := sql.Open("sqlite", filepath.Join(dir, "ledger.db"))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(tb.Context(), dump)
	return errors.Join(err, db.Close())
}

// differences lists where got lacks what want has. An object may have gained fields.
func differences(path string, want, got gjson.Result) (found []string) {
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

// TestRecordALedger writes the ledger of a new format, and refuses to write over one.
func TestRecordALedger(t *testing.T) {
	if os.Getenv("PAWL_TEST_RECORD") == "" {
		t.Skip("only for a new format: see testdata/formats/README.md")
	}
	dump, err := filepath.Abs(fmt.Sprintf("testdata/formats/%d/ledger.sql", ledger.Format()))
	testenv.Must(t, err)
	if _, err := os.Stat(dump); err == nil {
		t.Fatalf("%s is there already, and is never rewritten", dump)
	}
	runScripts(t, "testdata/formats/record", func(env *testscript.Env, w *world) {
		tb := env.T().(testing.TB)
		w.site = forgetest.GitHub(tb)
		connect(tb, w.site, env.Cd, env.Getenv("PAWL_HOME"))
		env.Vars = append(env.Vars, "FORGE_TOKEN="+w.site.Token, "REMOTE="+w.site.RemoteWithToken(), "FORGE="+strings.TrimPrefix(w.site.URL, "http://"), "DUMP="+dump)
	})
}
