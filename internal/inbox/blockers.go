package inbox

import (
	"context"
	"encoding/json"
	"time"

	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/served"
)

// blockerMemo names the memo that holds a loop's [blocker].
const blockerMemo = "blocker"

// blocker says why a loop's slot could not start a run. It is stored, so its JSON names never change.
type blocker struct {
	Cause string    `json:"cause"`
	At    time.Time `json:"at"`
	// Declarations is the version of the repository's declarations at that time.
	Declarations string `json:"declarations"`
}

// RecordBlocker records why a loop's slot could not start a run.
func RecordBlocker(ctx context.Context, l *ledger.Ledger, repo served.Repo, loop, cause string) error {
	data, err := json.Marshal(blocker{Cause: cause, At: time.Now(), Declarations: repo.Version()})
	if err != nil {
		return err
	}
	return l.SetMemo(ctx, repo.Owner(loop), blockerMemo, string(data))
}

// Blockers says what keeps loops from running.
type Blockers map[ledger.RepoLoop]blocker

// ReadBlockers returns the recorded blockers that may still hold. One no longer does once its loop has run, or the
// user's configuration has changed.
func ReadBlockers(ctx context.Context, h *home.Home, l *ledger.Ledger) (Blockers, error) {
	memos, err := l.MemoByOwner(ctx, blockerMemo)
	if err != nil {
		return nil, err
	}
	configured := h.ConfigChanged()
	blockers := Blockers{}
	for owner, memo := range memos {
		var b blocker
		if err := json.Unmarshal([]byte(memo), &b); err != nil {
			return nil, err
		}
		_, lastRun, err := l.SlotStore().Last(ctx, owner)
		if err != nil {
			return nil, err
		}
		if b.At.After(configured) && b.At.After(lastRun) {
			blockers[owner] = b
		}
	}
	return blockers, nil
}

// Cause returns the error in a loop's file, or else why its last slot could not start a run, or "".
func (bs Blockers) Cause(repo served.Repo, loop served.Loop) string {
	if loop.Err != nil {
		return loop.Err.Error()
	}
	if b := bs[repo.Owner(loop.Name)]; b.Declarations == repo.Version() {
		return b.Cause
	}
	return ""
}
