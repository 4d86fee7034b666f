package ledger

import (
	"context"
	"encoding/json"

	"pawl/internal/run"
	"pawl/internal/text"
)

// CaseStore stores the results of runs that the user has labelled for one eval. A run has at most one label.
type CaseStore struct {
	ledger *Ledger
	owner  RepoLoop
	// prefix starts the name of each memo that holds a case.
	prefix string
}

// CaseStore returns the cases of a repository's evals that ask a question.
func (l *Ledger) CaseStore(repo, question string) CaseStore {
	return CaseStore{ledger: l, owner: RepoLoop{Repo: repo}, prefix: "case " + text.Digest(question) + " "}
}

// Save stores a run's result with the answer that a judge should give.
func (s CaseStore) Save(ctx context.Context, id run.ID, result run.JudgeInput, pass bool) error {
	data, err := json.Marshal(run.Case{Name: "run " + string(id), JudgeInput: result, Pass: pass})
	if err != nil {
		return err
	}
	return s.ledger.SetMemo(ctx, s.owner, s.prefix+string(id), string(data))
}

// Has reports whether a run has a label.
func (s CaseStore) Has(ctx context.Context, id run.ID) (bool, error) {
	label, err := s.ledger.Memo(ctx, s.owner, s.prefix+string(id))
	return label != "", err
}

// List returns all cases, in the order of their runs' IDs.
func (s CaseStore) List(ctx context.Context) ([]run.Case, error) {
	labels, err := s.ledger.Memos(ctx, s.owner, s.prefix)
	if err != nil {
		return nil, err
	}
	cases := make([]run.Case, len(labels))
	for i, label := range labels {
		if err := json.Unmarshal([]byte(label), &cases[i]); err != nil {
			return nil, err
		}
	}
	return cases, nil
}
