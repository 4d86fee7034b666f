package project

import (
	"context"

	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

// tipMemo names the memo for a branch. The default branch has the empty name.
func tipMemo(branch string) string { return "tip " + branch }

// RememberTip records the commit at which a branch was seen on the remote. Pawl moves no ref when it fetches, so other
// commands could not otherwise know that the clone is behind.
func RememberTip(ctx context.Context, l *ledger.Ledger, repo, branch string, tip run.Commit) error {
	return l.SetMemo(ctx, ledger.RepoLoop{Repo: repo}, tipMemo(branch), string(tip))
}

// KnownTips returns the commits at which the mainline is known to be, without asking the remote. The first is the
// best guess of where a loop would start. branch is the repository's `base`.
func KnownTips(ctx context.Context, l *ledger.Ledger, repo *git.Repo, branch string) ([]run.Commit, error) {
	tips := repo.MainlineTips(ctx, branch)
	memo, err := l.Memo(ctx, ledger.RepoLoop{Repo: repo.Key}, tipMemo(branch))
	if seen := run.Commit(memo); seen != "" && len(tips) > 0 && repo.Descends(ctx, seen, tips[0]) {
		return append([]run.Commit{seen}, tips...), nil
	}
	return tips, err
}
