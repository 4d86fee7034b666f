package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

// logins is a run's use of external agents' own subscriptions, which Pawl cannot meter.
type logins struct {
	ledger  *ledger.Ledger
	locks   *heldLocks
	resumed bool

	mu sync.Mutex
	// acquired holds the names of the logins that the run has.
	acquired []string
}

// loginUse counts the runs that have used a login on one day. It is stored as JSON.
type loginUse struct {
	Day  string `json:"day"`
	Runs int    `json:"runs"`
}

// acquire locks the agent's login and counts the run against its daily limit. The lock is needed because two runs
// that renew the same login would invalidate each other's tokens. acquire does nothing for a metered agent.
func (l *logins) acquire(ctx context.Context, agent run.Agent) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	name := "login-" + text.Digest(fmt.Sprint(agent.CLI, agent.Login, agent.Env))
	if !agent.Unmetered || slices.Contains(l.acquired, name) {
		return nil
	}
	if err := l.locks.take(name, "another run is using the login of "+agent.Name); err != nil {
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
	if use.Runs >= agent.RunsPerDay {
		cause := fmt.Errorf("%s has had its %s today: wait for the next day (UTC), or raise its `runs_per_day`",
			agent.Name, text.Count(agent.RunsPerDay, "run"))
		return &run.StopError{Ending: run.HaltBudget, Cause: cause, Until: tomorrow}
	}
	use.Runs++
	l.acquired = append(l.acquired, name)
	data, err := json.Marshal(use)
	if err != nil {
		return err
	}
	return l.ledger.SetMemo(ctx, ledger.RepoLoop{}, name, string(data))
}
