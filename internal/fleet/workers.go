package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/text"
)

// workerMemo is the prefix of the memos in which workers announce themselves.
const workerMemo = "worker "

// Worker is what a worker last said about itself. It is stored, so the JSON names must not change.
type Worker struct {
	// Name is the host and the state directory, so it outlasts a restart.
	Name string `json:"name"`
	// Seen is when the worker last reached both Temporal and the ledger. After Until, it counts as absent.
	Seen  time.Time `json:"seen"`
	Until time.Time `json:"until"`
	// Failed has the time at which the worker last passed a run on, by a digest of the run's repository and loop.
	Failed map[string]time.Time `json:"failed,omitzero"`
	// Fault says why the worker keeps passing runs on, if it does, and FaultSince since when.
	Fault      string    `json:"fault,omitzero"`
	FaultSince time.Time `json:"fault_since,omitzero"`
}

// setWorker stores what a worker says about itself.
func setWorker(ctx context.Context, l *ledger.Ledger, w Worker) error {
	data, err := json.Marshal(w)
	if err != nil {
		return err
	}
	return l.SetMemo(ctx, ledger.RepoLoop{}, workerMemo+text.Digest(w.Name), string(data))
}

// forgetWorker removes what a worker has said.
func forgetWorker(ctx context.Context, l *ledger.Ledger, name string) error {
	return l.DeleteMemo(ctx, ledger.RepoLoop{}, workerMemo+text.Digest(name))
}

// Workers returns the fleet's workers, including those that are absent.
func Workers(ctx context.Context, l *ledger.Ledger) ([]Worker, error) {
	memos, err := l.Memos(ctx, ledger.RepoLoop{}, workerMemo)
	workers := make([]Worker, len(memos))
	for i, memo := range memos {
		if err := json.Unmarshal([]byte(memo), &workers[i]); err != nil {
			return nil, err
		}
	}
	return workers, err
}

// Troubles implements [home.Fleet]. A fleet without repositories needs no worker.
func (*Fleet) Troubles(ctx context.Context, l *ledger.Ledger) (troubles []home.Trouble, err error) {
	workers, err := Workers(ctx, l)
	if err != nil {
		return nil, err
	}
	absence := home.Trouble{
		Title: "No worker is running",
		Text: "No run starts until a worker reaches both Temporal and the database. " +
			"Start one with `pawl-fleet worker`, or test its machine with `pawl-fleet doctor`.",
	}
	present := false
	for _, w := range workers {
		if w.Seen.After(absence.Since) {
			absence.Since = w.Seen
		}
		if time.Now().After(w.Until) {
			continue
		}
		if present = true; w.Fault != "" {
			title := fmt.Sprintf("The worker %s leaves its runs to others", w.Name)
			troubles = append(troubles, home.Trouble{Title: title, Text: w.Fault, Since: w.FaultSince})
		}
	}
	if present {
		return troubles, nil
	}
	if urls, err := repoURLs(ctx, l); len(urls) == 0 {
		return nil, err
	}
	return []home.Trouble{absence}, nil
}
