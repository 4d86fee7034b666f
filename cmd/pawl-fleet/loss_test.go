package main

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

func TestAMachineRefusesADatabaseThatWasMadeAnew(t *testing.T) {
	t.Parallel()
	server, model := testenv.Postgres(t), modeltest.Start(modeltest.Sequence(modeltest.Say("Because.")))
	defer model.Close()
	c := &company{tb: t, env: append(testenv.Env(), "MOCK_KEY="+key), config: fmt.Sprintf(`database: %q
model: mock/m
providers: {mock: {api: anthropic, base_url: %q, key_env: MOCK_KEY}}
models: {mock/m: {price: {input: 3, output: 15}}}
`, server.Address, model.URL)}
	m, repo := c.machine(), testenv.Repo(t, map[string]string{"README.md": "A shop."})
	ask := func() string { return m.pawl("-C", repo, "ask", "Why?").Get("[outcome,error]|0").Str }
	if got := ask(); got != "done" {
		t.Fatalf("got %q", got)
	}

	db, err := sql.Open("pgx", server.Address)
	testenv.Must(t, err)
	_, err = db.ExecContext(t.Context(), `DROP SCHEMA public CASCADE; CREATE SCHEMA public`)
	testenv.Must(t, errors.Join(err, db.Close()))
	if got := ask(); !strings.Contains(got, ".witness") || len(model.Requests()) != 1 {
		t.Errorf("got %q after %d calls", got, len(model.Requests()))
	}

	// Another spelling of the address has the same witness.
	separator := "?"
	if strings.Contains(server.Address, "?") {
		separator = "&"
	}
	respelled := strings.Replace(c.config, server.Address, server.Address+separator+"application_name=other", 1)
	testenv.Must(t, os.WriteFile(filepath.Join(m.home, "config.yaml"), []byte(respelled), 0o600))
	if got := ask(); !strings.Contains(got, ".witness") || len(model.Requests()) != 1 {
		t.Errorf("with another option in the address: got %q after %d calls", got, len(model.Requests()))
	}

	testenv.Sh(t, m.home, "rm state/database-*.witness")
	if got := ask(); got != "done" {
		t.Errorf("after accepting the loss: got %q", got)
	}
}
