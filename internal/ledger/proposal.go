package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"pawl/internal/crash"
	"pawl/internal/run"
)

// ProposalStore stores the changes that runs have proposed. A branch has at most one proposal.
type ProposalStore struct{ db *database }

// ProposalStore returns the ledger's proposals.
func (l *Ledger) ProposalStore() ProposalStore { return ProposalStore{l.db} }

// Save stores a proposal, replacing the previous proposal for its branch.
// Once the proposal has been delivered, Save also links the proposal's run to the branch.
func (s ProposalStore) Save(ctx context.Context, p run.Proposal) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	defer crash.Point("proposal saved")
	return s.db.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO proposals (repo, branch, loop, fate, made, data) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (repo, branch) DO UPDATE SET fate = excluded.fate, data = excluded.data`,
			p.Repo, p.Branch, p.Loop, p.Status, p.Created.UnixMicro(), s.db.redact(string(data)))
		if err != nil {
			return err
		}
		if delivered := p.Number != 0 || p.Clone != ""; !delivered {
			return nil
		}
		_, err = tx.ExecContext(ctx, `UPDATE runs SET branch = $1 WHERE id = $2`, p.Branch, p.Run)
		return err
	})
}

// List returns the proposals of a repository, newest first.
func (s ProposalStore) List(ctx context.Context, repo string) ([]run.Proposal, error) {
	return collect(ctx, s.db, scanProposal, `SELECT data FROM proposals WHERE repo = $1 ORDER BY made DESC`, repo)
}

// Find returns the proposal of a branch, or nil if there is none.
func (s ProposalStore) Find(ctx context.Context, repo, branch string) (*run.Proposal, error) {
	found, err := collect(ctx, s.db, scanProposal, `SELECT data FROM proposals WHERE repo = $1 AND branch = $2`,
		repo, branch)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// Open returns the open proposals of a repository, or of all repositories if repo is empty, newest first.
func (s ProposalStore) Open(ctx context.Context, repo string) ([]run.Proposal, error) {
	return collect(ctx, s.db, scanProposal,
		`SELECT data FROM proposals WHERE `+equalsUnlessEmpty("repo", "$1", repo)+` AND fate = $2 ORDER BY made DESC`,
		repo, run.ProposalOpen)
}

// Delivered returns the pull requests and local branches that were made at or after a time, oldest first.
// An empty field of owner matches all.
func (s ProposalStore) Delivered(ctx context.Context, owner RepoLoop, since time.Time) ([]run.Proposal, error) {
	proposals, err := collect(ctx, s.db, scanProposal, `
		SELECT data FROM proposals WHERE `+equalsUnlessEmpty("repo", "$1", owner.Repo)+`
		AND `+equalsUnlessEmpty("loop", "$2", owner.Loop)+` AND made >= $3 ORDER BY made`,
		owner.Repo, owner.Loop, sinceMicro(since))
	return slices.DeleteFunc(proposals, func(p run.Proposal) bool { return p.Number == 0 && p.Clone == "" }), err
}

func scanProposal(rows *sql.Rows) (run.Proposal, error) {
	var data []byte
	if err := rows.Scan(&data); err != nil {
		return run.Proposal{}, err
	}
	var p run.Proposal
	err := json.Unmarshal(data, &p)
	return p, err
}
