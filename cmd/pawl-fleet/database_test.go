package main

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// Each machine keeps a witness file that identifies the database that it has used. If the database is replaced by an
// empty one, the record of spending is lost, and the machine refuses to call a model until the file is removed.
func TestAMachineRefusesARecreatedDatabase(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutTemporal(t, modeltest.Sequence(modeltest.Say("Because.")))
	m := c.newMachine()
	repo := testenv.Repo(t, map[string]string{"README.md": "A shop."})
	ask := func() string { return m.pawl("-C", repo, "ask", "Why?").Get("[outcome,error]|0").Str }
	if got := ask(); got != "done" {
		t.Fatalf("got %q", got)
	}

	url := c.postgres.Address
	db, err := sql.Open("pgx", url)
	testenv.Must(t, err)
	_, err = db.ExecContext(t.Context(), `DROP SCHEMA public CASCADE; CREATE SCHEMA public`)
	testenv.Must(t, errors.Join(err, db.Close()))
	if got := ask(); !strings.Contains(got, ".witness") || len(c.model.Requests()) != 1 {
		t.Errorf("got %q after %d calls", got, len(c.model.Requests()))
	}

	// Another URL for the same database uses the same witness file.
	separator := "?"
	if strings.Contains(url, "?") {
		separator = "&"
	}
	config := strings.Replace(c.config, url, url+separator+"application_name=other", 1)
	testenv.Must(t, os.WriteFile(filepath.Join(m.home, "config.yaml"), []byte(config), 0o600))
	if got := ask(); !strings.Contains(got, ".witness") || len(c.model.Requests()) != 1 {
		t.Errorf("with another option in the URL: got %q after %d calls", got, len(c.model.Requests()))
	}

	testenv.Sh(t, m.home, "rm state/database-*.witness")
	if got := ask(); got != "done" {
		t.Errorf("after accepting the loss: got %q", got)
	}
}

func TestACheckpointWithASecretStaysOutOfTheDatabase(t *testing.T) {
	t.Parallel()
	// The shell assembles the key from two parts, because a reply that contains the key would be redacted.
	c := newClusterWithoutTemporal(t, modeltest.Sequence(
		modeltest.Shell("echo plain > a.txt"),
		modeltest.Shell("echo "+modelKey[:8]+"''"+modelKey[8:]+" > b.txt"),
		modeltest.Shell("rm b.txt"),
		modeltest.Say("Done.")))
	result := c.newMachine().pawl("-C", testenv.Repo(t, shop("L1", 0)), "goal", "Add a file")
	db, err := sql.Open("pgx", c.postgres.Address)
	testenv.Must(t, err)
	defer db.Close()
	var packs int
	testenv.Must(t, db.QueryRowContext(t.Context(), `SELECT COUNT(*) FROM packs`).Scan(&packs))
	if result.Get("outcome").Str != "done" || packs != 1 {
		t.Errorf("the database has %d checkpoints of %s", packs, result)
	}
}
