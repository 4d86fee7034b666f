package ledger_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/secret"
	"pawl/internal/testenv"
)

func TestNoWriteStoresASecret(t *testing.T) {
	const value = "hunter2-0123456789"
	ctx, file, owner := t.Context(), filepath.Join(t.TempDir(), "ledger.db"), ledger.Owner{Repo: "r", Loop: "l"}
	plain, err := ledger.OpenFile(ctx, file, time.Now)
	testenv.Must(t, err)
	l := plain.Redacting(secret.Known{value}).Redacting(secret.Known{"another-secret"})
	journal, err := l.Begin(ctx, run.Run{ID: run.NewID(), Repo: "r", Title: value}, run.Event{Data: run.Noted{Text: value}})
	testenv.Must(t, err)
	_, err = journal.Record(ctx, run.Key{}, run.Ended{Ending: run.ErrorSetup, Detail: value})
	testenv.Must(t, errors.Join(err,
		l.SaveAudit(ctx, "r", "subject", []byte(`{"evidence": "`+value+`"}`)),
		l.SetMemo(ctx, owner, "name", "seen "+value),
		l.Pause(ctx, ledger.Pause{Owner: owner, Why: value}),
		l.PassSlot(ctx, owner, run.Slot{At: time.Now(), State: "skipped", Detail: value}),
		l.Notify(ctx, run.Notice{Key: "key", Text: value}, "webhook"),
		l.SaveProposal(ctx, run.Proposal{Repo: "r", Branch: "b", WorkID: value}),
		l.Close()))

	data, err := os.ReadFile(file)
	testenv.Must(t, err)
	if left, marks := bytes.Count(data, []byte(value)), bytes.Count(data, []byte(secret.Mark)); left > 0 || marks < 9 {
		t.Errorf("the ledger holds the secret %d times, and its mark %d times", left, marks)
	}
}
