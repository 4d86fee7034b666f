package forgetest

import (
	"net/http"
	"strconv"
)

func (s *fake) githubRepo(route func(string, func(call) any)) {
	route("GET ", func(c call) any {
		isUser := !s.isIntegration(c.Request) // An app has no role, whatever its permissions.
		return object{
			"default_branch":     "main",
			"private":            true,
			"permissions":        object{"pull": isUser, "push": isUser && !s.readOnly},
			"allow_merge_commit": s.style == "" || s.style == MergeCommit,
			"allow_squash_merge": s.style == "" || s.style == Squash,
			"allow_rebase_merge": s.style == "" || s.style == Rebase,
		}
	})
	route("POST /forks", func(call) any {
		s.fork()
		return reply{http.StatusAccepted, object{"full_name": forkPath}}
	})
	route("POST /git/refs", func(call) any { return http.StatusUnprocessableEntity })
	route("GET /rules/branches/{branch}", func(c call) any {
		rules := []object{}
		if c.PathValue("branch") != "main" {
			return rules
		}
		if n := s.policy.Approvals; n > 0 {
			rules = append(rules, object{"type": "pull_request", "parameters": object{"required_approving_review_count": n}})
		}
		if s.policy.MergeQueue {
			rules = append(rules, object{"type": "merge_queue"})
		}
		return rules
	})
}

// githubRepositoryField answers a GraphQL query about the repository itself. It returns nil for any other field.
// The rule on signatures is one of classic branch protection, which a ruleset does not show.
func (s *fake) githubRepositoryField(field string, ofMain bool) object {
	switch field {
	case "forks":
		forks := []object{}
		if s.hasFork {
			forks = append(forks, object{"nameWithOwner": forkPath})
		}
		return object{"forks": object{"nodes": forks}}
	case "mergeQueue":
		if !ofMain {
			return object{"mergeQueue": nil, "ref": nil}
		}
		return object{"mergeQueue": nil, "ref": object{"refUpdateRule": object{"requiresSignatures": s.policy.Signatures}}}
	default:
		return nil
	}
}

func (s *fake) githubQueue(i *item) object {
	return object{"id": strconv.Itoa(i.number), "isMergeQueueEnabled": s.policy.MergeQueue, "isInMergeQueue": i.queued}
}

// githubResult renders the state of a check run or a workflow run.
func githubResult(state string) object {
	if state == "pending" {
		return object{"status": "in_progress", "conclusion": nil}
	}
	return object{"status": "completed", "conclusion": state}
}

// githubChecks serves CI results as check runs. A result that is not a job's comes from another app.
func (s *fake) githubChecks(route func(string, func(call) any)) {
	// GitHub reports the combined state of zero commit statuses as pending.
	route("GET /commits/{ref}/status", func(call) any { return object{"state": "pending", "statuses": []object{}} })
	route("GET /commits/{ref}/check-runs", func(c call) any {
		commit, runs := c.PathValue("ref"), []object{}
		add := func(name, state string, suite int) {
			o := githubResult(state)
			o["name"], o["output"], o["check_suite"] = name, object{"title": state}, object{"id": suite}
			runs = append(runs, o)
		}
		if state := s.statuses[commit]; state != "" {
			add("build", state, s.runID(commit))
		}
		for _, r := range s.runsOf(commit) {
			if r.State != "action_required" && r.State != "startup_failure" { // No job of such a run has started.
				add("job", r.State, r.id)
			}
		}
		return object{"total_count": len(runs), "check_runs": runs}
	})
	route("GET /actions/runs", func(c call) any {
		commit, runs := c.URL.Query().Get("head_sha"), []object{}
		all := s.runsOf(commit)
		if id := s.runID(commit); id != 0 {
			build := Run{Workflow: 1, Event: "push", Branch: s.branchOf(commit), State: s.statuses[commit]}
			all = append(all, startedRun{build, id, commit})
		}
		for _, r := range all {
			o := githubResult(r.State)
			o["id"], o["check_suite_id"], o["workflow_id"], o["name"] = r.id, r.id, r.Workflow, "ci"
			o["event"], o["head_branch"] = r.Event, r.Branch
			runs = append(runs, o)
		}
		return object{"total_count": len(runs), "workflow_runs": runs}
	})
}

// branchOf returns the first branch by name that has a commit, so main comes before Pawl's branches.
func (s *fake) branchOf(commit string) string {
	return s.git("git for-each-ref --count=1 --format='%(refname:short)' --contains " + commit + " refs/heads")
}
