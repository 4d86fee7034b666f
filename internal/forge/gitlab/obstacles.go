package gitlab

import (
	"cmp"
	"context"
	"errors"
	"slices"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"pawl/internal/forge"
)

// Obstacles implements [forge.Forge]. A feature that the plan lacks, or that the token may not read, is left out.
func (f *Forge) Obstacles(ctx context.Context, branch string) (found forge.Obstacles, err error) {
	with := gitlab.WithContext(ctx)
	project, _, err := f.api.Projects.GetProject(f.project, nil, with)
	if err != nil {
		return nil, err
	}
	branch = cmp.Or(branch, project.DefaultBranch)
	me, _, err := f.api.Users.CurrentUser(with)
	if err != nil {
		return nil, err
	}
	token, _, tokenErr := f.api.PersonalAccessTokens.GetSinglePersonalAccessToken(with)
	found.AddIf(tokenErr == nil && !slices.Contains(token.Scopes, "api"), forge.MissingRight,
		"the token lacks the scope `api`, so Pawl cannot open merge requests or comment")
	level, levelErr := f.accessLevel(ctx, me.ID)
	found.AddReadOnly(levelErr == nil && level < gitlab.DeveloperPermissions)

	target, _, targetErr := f.api.Branches.GetBranch(f.project, branch, with)
	found.AddIf(deref(target).Protected && !target.DevelopersCanMerge && level < gitlab.MaintainerPermissions,
		forge.MissingRight, "the role Developer may not merge into %s, so a loop at L3 needs the role Maintainer", branch)
	approvals, _, approvalsErr := f.api.Projects.GetProjectApprovalRules(f.project, nil, with)
	for _, rule := range approvals {
		isNamed := func(b *gitlab.ProtectedBranch) bool { return b.Name == branch }
		if len(rule.ProtectedBranches) == 0 || slices.ContainsFunc(rule.ProtectedBranches, isNamed) {
			found.AddApprovals(branch, int(rule.ApprovalsRequired))
		}
	}
	found.AddResolution(branch, project.OnlyAllowMergeIfAllDiscussionsAreResolved)
	found.AddQueue(branch, "merge train", hasTrains(project))
	found.AddIf(needsCurrentBranch(project), forge.BranchRule,
		"the merge method needs a branch that is up to date, so CI runs again whenever %s moves", branch)
	push, _, pushErr := f.api.Projects.GetProjectPushRules(f.project, with)
	addPushRules(&found, deref(push))

	for _, e := range []error{tokenErr, levelErr, targetErr, approvalsErr, pushErr} {
		err = errors.Join(err, forge.IgnoreRefusal(e))
	}
	return found, err
}

func addPushRules(found *forge.Obstacles, rules gitlab.ProjectPushRules) {
	found.AddSignatures("a push rule", rules.RejectUnsignedCommits)
	found.AddIf(rules.MemberCheck || rules.CommitCommitterCheck || rules.CommitCommitterNameCheck, forge.BranchRule,
		"a push rule accepts only commits by known users: set `commit: {author: user}`, and give git the token's user")
	found.AddIf(rules.RejectNonDCOCommits, forge.BranchRule, "a push rule requires a Signed-off-by line in each commit")
	for _, rule := range [][2]string{
		{"commit message", rules.CommitMessageRegex},
		{"author's address", rules.AuthorEmailRegex},
		{"branch name", rules.BranchNameRegex},
	} {
		found.AddIf(rule[1] != "", forge.BranchRule,
			"a push rule has the pattern %q for the %s: check that Pawl's commits follow it", rule[1], rule[0])
	}
}
