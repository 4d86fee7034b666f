package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-github/v93/github"

	"pawl/internal/forge"
)

// Obstacles implements [forge.Forge].
func (f *Forge) Obstacles(ctx context.Context, branch string) (found forge.Obstacles, err error) {
	repo, response, err := f.api.Repositories.Get(ctx, f.owner, f.repo)
	if err != nil {
		return nil, err
	}
	branch = cmp.Or(branch, repo.GetDefaultBranch())
	me, err := f.Me(ctx)
	if err != nil {
		return nil, err
	}
	readOnly, err := f.isReadOnly(ctx, repo)
	if err != nil {
		return nil, err
	}
	found.AddReadOnly(readOnly)
	found.AddIf(slices.Contains(forge.WorkflowLogins, me), forge.MissingRight,
		"the token of GitHub Actions starts no workflows, so no loop merges with it. "+
			"It can open pull requests only if you %s", forge.AllowActionsPulls)
	if scopes, isClassic := response.Header["X-Oauth-Scopes"]; isClassic {
		addMissingScopes(&found, strings.Fields(strings.ReplaceAll(scopes[0], ",", " ")), repo.GetPrivate())
	} else if err := f.addMissingPermissions(ctx, &found, branch); err != nil {
		return found, err
	}
	err = f.addRules(ctx, &found, repo, branch)
	return found, err
}

func addMissingScopes(found *forge.Obstacles, scopes []string, private bool) {
	mayWrite := slices.Contains(scopes, "repo") || !private && slices.Contains(scopes, "public_repo")
	found.AddIf(!mayWrite, forge.MissingRight, "the token lacks the scope `repo`, so Pawl cannot write anything")
	found.AddIf(!slices.Contains(scopes, "workflow"), forge.MissingRight,
		"the token lacks the scope `workflow`, so Pawl cannot push a change to a workflow")
}

// addMissingPermissions tries each permission, because GitHub does not list those of a token. Each write lacks its
// required fields or names no run, so it changes nothing. GitHub checks the permission before it finds that out.
func (f *Forge) addMissingPermissions(ctx context.Context, found *forge.Obstacles, branch string) error {
	commit := "/commits/" + url.PathEscape(branch)
	for _, probe := range []struct{ method, path, permission, consequence string }{
		{http.MethodPost, "/git/refs", "Contents: write", "Pawl cannot push or merge"},
		{http.MethodPost, "/pulls", "Pull requests: write", "Pawl cannot open pull requests"},
		{http.MethodPost, "/issues", "Issues: write", "Pawl cannot post reports or questions"},
		{http.MethodGet, commit + "/status", "Commit statuses: read", "CI never counts as passed"},
		{http.MethodGet, "/actions/runs", "Actions: read", "CI never counts as passed, and Pawl reads no logs"},
		{http.MethodPost, "/actions/runs/0/rerun-failed-jobs", "Actions: write", "Pawl cannot run a flaky job again"},
		{http.MethodGet, commit + "/check-runs", "Checks: read", "Pawl cannot see why another app's check fails"},
	} {
		var body any
		if probe.method == http.MethodPost {
			body = struct{}{}
		}
		_, err := f.call(ctx, probe.method, probe.path, body, nil)
		if err := forge.IgnoreRefusal(err); err != nil {
			return err
		}
		found.AddIf(forge.HasStatus(err, http.StatusForbidden), forge.MissingRight,
			"the token lacks the permission %q, so %s", probe.permission, probe.consequence)
	}
	return nil
}

// rule is one rule of a ruleset.
type rule struct {
	Type       string
	Parameters struct {
		Approvals  int      `json:"required_approving_review_count"`
		CodeOwners bool     `json:"require_code_owner_review"`
		Resolution bool     `json:"required_review_thread_resolution"`
		Methods    []string `json:"allowed_merge_methods"`
		Pattern    string
	}
}

// rules returns the rules of a branch, both from rulesets and from classic branch protection.
// The branch need not exist.
func (f *Forge) rules(ctx context.Context, branch string) (rules []rule, err error) {
	for page := 1; page != 0; {
		var more []rule
		path := fmt.Sprintf("/rules/branches/%s?per_page=100&page=%d", url.PathEscape(branch), page)
		response, err := f.call(ctx, http.MethodGet, path, nil, &more)
		if _, refused := forge.AsRefusal(err); refused { // The plan or the server has no rulesets.
			break
		} else if err != nil {
			return nil, err
		}
		rules, page = append(rules, more...), response.NextPage
	}
	classic, err := f.classicRules(ctx, branch)
	return append(rules, classic...), err
}

// classicRules uses the GraphQL API, because the REST API shows branch protection only to administrators.
func (f *Forge) classicRules(ctx context.Context, branch string) ([]rule, error) {
	const query = "{repository(owner: %q, name: %q) {mergeQueue(branch: %q) {id} ref(qualifiedName: %q) " +
		"{refUpdateRule {requiredApprovingReviewCount requiresCodeOwnerReviews requiresConversationResolution " +
		"requiresSignatures requiresLinearHistory}}}}"
	type protection struct {
		RequiredApprovingReviewCount                             int
		RequiresCodeOwnerReviews, RequiresConversationResolution bool
		RequiresSignatures, RequiresLinearHistory                bool
	}
	type result struct {
		Repository struct {
			MergeQueue *struct{}
			Ref        struct{ RefUpdateRule protection }
		}
	}
	data, err := graphQL[result](ctx, f, fmt.Sprintf(query, f.owner, f.repo, branch, "refs/heads/"+branch))
	if _, isQueryError := errors.AsType[queryError](err); err != nil && !isQueryError {
		return nil, err
	}
	p, reviews := data.Repository.Ref.RefUpdateRule, rule{Type: "pull_request"}
	reviews.Parameters.Approvals = p.RequiredApprovingReviewCount
	reviews.Parameters.CodeOwners = p.RequiresCodeOwnerReviews
	reviews.Parameters.Resolution = p.RequiresConversationResolution
	rules := []rule{reviews}
	if p.RequiresSignatures {
		rules = append(rules, rule{Type: "required_signatures"})
	}
	if p.RequiresLinearHistory {
		rules = append(rules, rule{Type: "required_linear_history"})
	}
	if data.Repository.MergeQueue != nil {
		rules = append(rules, rule{Type: "merge_queue"})
	}
	return rules, nil
}

func (f *Forge) addRules(ctx context.Context, found *forge.Obstacles, repo *github.Repository, branch string) error {
	onTarget, err := f.rules(ctx, branch)
	if err != nil {
		return err
	}
	for _, r := range onTarget {
		found.AddApprovals(branch, r.Parameters.Approvals)
		found.AddResolution(branch, r.Parameters.Resolution)
		found.AddQueue(branch, "merge queue", r.Type == "merge_queue")
		found.AddIf(r.Parameters.CodeOwners, forge.BranchRule,
			"%s requires the review of a code owner, so a loop at L3 waits for that", branch)
		found.AddIf(r.Type == "update", forge.BranchRule, "%s restricts updates, so no loop can merge", branch)
		found.AddIf(r.Type == "required_deployments", forge.BranchRule,
			"%s requires a deployment, so a loop at L3 waits for that", branch)
		addCommitRule(found, branch, r)
	}
	methods := allowedMethods(repo, onTarget)
	found.AddIf(len(methods) == 0, forge.BranchRule,
		"the rules of %s forbid each merge method that the repository allows, so nobody can merge", branch)
	found.AddIf(slices.Equal(methods, []string{"rebase"}), forge.BranchRule,
		"%s allows only rebasing, which fails once Pawl has resolved a conflict by merging %[1]s in", branch)

	const own = "each branch under pawl/"
	onOwn, err := f.rules(ctx, forge.SampleBranch)
	for _, r := range onOwn {
		found.AddIf(r.Type == "creation" || r.Type == "update", forge.BranchRule,
			"a ruleset restricts the %s of %s, so Pawl cannot push", r.Type, own)
		found.AddIf(r.Type == "non_fast_forward", forge.BranchRule,
			"a ruleset blocks force pushes to %s, so Pawl cannot replace a change", own)
		addCommitRule(found, own, r)
	}
	return err
}

func addCommitRule(found *forge.Obstacles, branch string, r rule) {
	found.AddSignatures(branch, r.Type == "required_signatures")
	what, isPattern := strings.CutSuffix(r.Type, "_pattern")
	found.AddIf(isPattern, forge.BranchRule, "%s has the rule %q for the %s: check that Pawl's commits follow it",
		branch, r.Parameters.Pattern, strings.ReplaceAll(what, "_", " "))
}

// allowedMethods counts a method as allowed if the repository's setting is hidden from the token.
func allowedMethods(repo *github.Repository, rules []rule) []string {
	settings := map[string]*bool{
		"merge": repo.AllowMergeCommit, "squash": repo.AllowSquashMerge, "rebase": repo.AllowRebaseMerge,
	}
	return slices.DeleteFunc(slices.Clone(mergeMethods), func(method string) bool {
		return settings[method] != nil && !*settings[method] || slices.ContainsFunc(rules, func(r rule) bool {
			return len(r.Parameters.Methods) > 0 && !slices.Contains(r.Parameters.Methods, method) ||
				r.Type == "required_linear_history" && method == "merge" ||
				r.Type == "required_signatures" && method == "rebase" // GitHub cannot sign what it rebases.
		})
	})
}
