package ledger

import (
	"context"
	"encoding/json"

	"pawl/internal/run"
	"pawl/internal/text"
)

// CaseStore stores the results of runs that the user has labelled for one eval.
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

// Save stores a labelled case. key is the ID of its run, with a suffix if a run can have several cases.
func (s CaseStore) Save(ctx context.Context, key string, c run.Case) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return s.ledger.SetMemo(ctx, s.owner, s.prefix+key, string(data))
}

// Has reports whether a case has a label.
func (s CaseStore) Has(ctx context.Context, key string) (bool, error) {
	label, err := s.ledger.Memo(ctx, s.owner, s.prefix+key)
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
