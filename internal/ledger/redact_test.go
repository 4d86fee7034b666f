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
	t.Parallel()
	const value = "hunter2-0123456789"
	ctx := t.Context()
	file := filepath.Join(t.TempDir(), "ledger.db")
	plain, err := ledger.OpenFile(ctx, file, time.Now)
	testenv.Must(t, err)
	l := plain.Redacting(secret.Known{value}).Redacting(secret.Known{"another-secret"})
	w, err := l.Begin(ctx, run.Run{ID: run.NewID(), Repo: "r", Title: value}, run.Event{Data: run.Noted{Text: value}})
	testenv.Must(t, err)
	_, err = w.Record(ctx, run.Key{}, run.Ended{Ending: run.ErrorSetup, Detail: value})
	testenv.Must(t, errors.Join(
		err,
		l.AuditStore().Save(ctx, "r", "subject", []byte(`{"evidence": "`+value+`"}`)),
		l.SetMemo(ctx, testLoop, "name", "seen "+value),
		l.PauseStore().Set(ctx, ledger.Pause{RepoLoop: testLoop, Why: value}),
		l.SlotStore().Skip(ctx, testLoop, run.Slot{At: time.Now(), State: "skipped", Detail: value}),
		l.NoticeQueue().Add(ctx, run.Notice{Key: "key", Text: value}, "webhook"),
		l.ProposalStore().Save(ctx, run.Proposal{Repo: "r", Branch: "b", WorkID: value}),
		l.Close(),
	))

	data, err := os.ReadFile(file)
	testenv.Must(t, err)
	left, marks := bytes.Count(data, []byte(value)), bytes.Count(data, []byte(secret.Mark))
	if left > 0 || marks < 9 {
		t.Errorf("the ledger contains the secret %d times, and its mark %d times", left, marks)
	}
}
