package service

import (
	"encoding/json"
	"maps"
	"time"

	"pawl/internal/ledger"
)

const (
	// retryNeedsAfter is how long the same needs are left alone after a run could not deal with them, for example
	// because a cap was spent.
	retryNeedsAfter = time.Hour
	// triedNeedsMemo holds the time at which a run was last started for some needs, by their digest.
	triedNeedsMemo = "tried needs"
)

// triedNeeds remembers for which needs of pull requests a run has been started. It uses the ledger, because any
// machine of a fleet may look next.
type triedNeeds struct {
	life   *lifetime
	ledger *ledger.Ledger
	// since is when the service started. Earlier tries do not count, because the restart may have fixed their cause.
	since time.Time
}

// add records a try, unless there was one recently. It reports whether it did.
func (t *triedNeeds) add(owner ledger.RepoLoop, digest string) bool {
	tried := map[string]time.Time{}
	memo, err := t.ledger.Memo(t.life.ctx, owner, triedNeedsMemo)
	if memo != "" {
		err = json.Unmarshal([]byte(memo), &tried)
	}
	maps.DeleteFunc(tried, func(_ string, at time.Time) bool { return time.Since(at).Abs() > retryNeedsAfter })
	if tried[digest].After(t.since) {
		return false
	}
	if err == nil {
		tried[digest] = time.Now()
		data, _ := json.Marshal(tried) // The times are valid.
		err = t.ledger.SetMemo(t.life.ctx, owner, triedNeedsMemo, string(data))
	}
	t.life.warn("a follow-up could not be recorded, so it does not start", err)
	return err == nil
}
