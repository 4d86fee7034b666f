package main

import (
	"database/sql"
	"testing"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

func TestACheckpointWithASecretStaysOutOfTheDatabase(t *testing.T) {
	t.Parallel()
	// The shell puts the key together, since a reply that holds it would be redacted.
	c := newCompany(t, modeltest.Sequence(
		modeltest.Shell("echo plain > a.txt"), modeltest.Shell("echo "+key[:8]+"''"+key[8:]+" > b.txt"),
		modeltest.Shell("rm b.txt"), modeltest.Say("Done.")))
	result := c.machine().pawl("-C", testenv.Repo(t, shop("L1", 0)), "goal", "Add a file")
	db, err := sql.Open("pgx", c.postgres.Address)
	testenv.Must(t, err)
	defer db.Close()
	var packs int
	testenv.Must(t, db.QueryRowContext(t.Context(), `SELECT COUNT(*) FROM packs`).Scan(&packs))
	if result.Get("outcome").Str != "done" || packs != 1 {
		t.Errorf("the database has %d checkpoints of %s", packs, result)
	}
}
