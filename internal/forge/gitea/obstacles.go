package gitea

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"code.gitea.io/sdk/gitea"

	"pawl/internal/forge"
)

// Obstacles implements [forge.Forge]. Gitea shows most rules of a branch only to the repository's admins.
func (f *Forge) Obstacles(ctx context.Context, branch string) (found forge.Obstacles, err error) {
	api := f.api(ctx)
	repo, _, err := api.GetRepo(f.owner, f.repo)
	if err != nil {
		return nil, err
	}
	branch = cmp.Or(branch, repo.DefaultBranch)
	rights := deref(repo.Permissions)
	found.AddReadOnly(!rights.Push)
	_, _, issuesErr := api.ListRepoIssues(f.owner, f.repo, gitea.ListIssueOption{})
	found.AddIf(forge.HasStatus(issuesErr, http.StatusForbidden), forge.MissingRight,
		"the token lacks the scope `write:issue`, so Pawl cannot read issues or comments")
	_, _, orgErr := api.GetOrg(f.owner)
	found.AddIf(!rights.Admin && forge.HasStatus(orgErr, http.StatusForbidden), forge.MissingRight,
		"the token lacks the scope `read:organization`, so Pawl cannot tell who may write")
	found.AddIf(!rights.Admin && orgErr == nil, forge.MissingRight,
		"the token's user is not an admin of the repository, so Pawl cannot tell who may write")

	pointer, _, targetErr := api.GetRepoBranch(f.owner, f.repo, branch)
	target := deref(pointer)
	found.AddApprovals(branch, int(target.RequiredApprovals))
	found.AddIf(target.Protected && !target.UserCanMerge, forge.MissingRight,
		"the token's user may not merge into %s, so no loop can merge", branch)
	if name := target.EffectiveBranchProtectionName; name != "" {
		var rule *gitea.BranchProtection
		rule, _, targetErr = api.GetBranchProtection(f.owner, f.repo, name)
		found.AddSignatures(branch, deref(rule).RequireSignedCommits)
	}
	return found, errors.Join(forge.IgnoreRefusal(issuesErr), forge.IgnoreRefusal(orgErr), forge.IgnoreRefusal(targetErr))
}
