package project

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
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

// ServedBranch returns the newest commit of a branch, whichever branch is checked out. If the name is empty, that is
// the repository's `base`, or else its default branch.
func (p *Project) ServedBranch(ctx context.Context, name string) (git.StartPoint, error) {
	_, _ = p.ConnectForge(ctx, EnvOrGH) // Git may need the token, and may do without it.
	if name == "" && p.Config.Base == "" {
		return p.Repo.DefaultBranch(ctx)
	}
	if name == "" {
		return p.Repo.Mainline(ctx, p.Config.Base)
	}
	if !branchName.MatchString(name) || strings.Contains(name, "..") {
		return git.StartPoint{}, fmt.Errorf("%q is not the name of a branch", text.FirstLine(name, 100))
	}
	start, err := p.Repo.Mainline(ctx, name)
	if err != nil {
		return start, fmt.Errorf("the server cannot find the branch %q: push it first", name)
	}
	return start, nil
}

// branchName excludes what git would read as an option, a pattern or a revision.
var branchName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_./+#=-]*$`)
