package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

// login is a run's use of an external agent's own subscription, which Pawl cannot meter.
type login struct {
	ledger  *ledger.Ledger
	locks   *heldLocks
	agent   run.Agent
	resumed bool

	mu       sync.Mutex
	acquired bool
}

// loginUse counts the runs that have used a login on one day. It is stored as JSON.
type loginUse struct {
	Day  string `json:"day"`
	Runs int    `json:"runs"`
}

// acquire locks the agent's login and counts the run against its daily limit. The lock is needed because two runs
// that renew the same login would invalidate each other's tokens. acquire does nothing for a metered agent.
func (l *login) acquire(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.agent.Unmetered || l.acquired {
		return nil
	}
	name := "login-" + text.Digest(fmt.Sprint(l.agent.CLI, l.agent.Login, l.agent.Env))
	if err := l.locks.take(name, "another run is using the login of "+l.agent.Name); err != nil {
		if l.resumed {
			return run.Interruption.Errorf("%s", err) // A skipped run could never be resumed again.
		}
		return err
	}

	var use loginUse
	memo, err := l.ledger.Memo(ctx, ledger.RepoLoop{}, name)
	if err == nil && memo != "" {
		err = json.Unmarshal([]byte(memo), &use)
	}
	if err != nil {
		return err
	}
	today, tomorrow := run.PerDay.Bounds(time.Now())
	if day := today.Format(time.DateOnly); use.Day != day {
		use = loginUse{Day: day}
	}
	if use.Runs >= l.agent.RunsPerDay {
		cause := fmt.Errorf("%s has had its %s today: wait for the next day (UTC), or raise its `runs_per_day`",
			l.agent.Name, text.Count(l.agent.RunsPerDay, "run"))
		return &run.StopError{Ending: run.HaltBudget, Cause: cause, Until: tomorrow}
	}
	use.Runs++
	l.acquired = true
	data, err := json.Marshal(use)
	if err != nil {
		return err
	}
	return l.ledger.SetMemo(ctx, ledger.RepoLoop{}, name, string(data))
}
