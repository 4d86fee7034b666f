package fleet

import (
	"context"
	"encoding/json"

	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

// Command is a user's command on its way to a worker. It travels through the ledger and not through the queue, because
// it may contain the user's text. It is stored, so the JSON names must not change.
type Command struct {
	Name intervention.Command `json:"Move"`
	Text string               `json:"Text"`
	job.Overrides
	// After is the number of events that the run had when the command was given, so that it is carried out only once.
	After int `json:"After"`
	// Refusal says why a worker would not carry out the command.
	Refusal string `json:"Refusal"`
}

func commandMemo(r run.Run) (ledger.RepoLoop, string) {
	return ledger.RepoLoop{Repo: r.Repo, Loop: r.Loop}, "order " + string(r.ID)
}

// setCommand replaces the command that is waiting for a run. The zero command clears it.
func setCommand(ctx context.Context, l *ledger.Ledger, r run.Run, command Command) error {
	data, err := json.Marshal(command)
	if err != nil {
		return err
	}
	owner, name := commandMemo(r)
	return l.SetMemo(ctx, owner, name, string(data))
}

// readCommand returns the command that is waiting for a run, or the zero command.
func readCommand(ctx context.Context, l *ledger.Ledger, r run.Run) (Command, error) {
	var command Command
	owner, name := commandMemo(r)
	data, err := l.Memo(ctx, owner, name)
	if err != nil || data == "" {
		return command, err
	}
	err = json.Unmarshal([]byte(data), &command)
	return command, err
}
