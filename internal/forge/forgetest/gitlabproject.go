package forgetest

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Coverage is a bot with the role Developer. Only the fake GitLab has it.
const Coverage = "project_1_bot_coverage"

const gitlabProjectID = 7

func (s *fake) gitlabProject(route func(string, func(call) any)) {
	s.route("GET /api/v4/users/{id}", func(c call) any {
		for _, login := range accounts {
			if strconv.Itoa(userID(login)) == c.PathValue("id") {
				return object{"username": login, "id": userID(login), "bot": login == Coverage}
			}
		}
		return http.StatusNotFound
	})
	s.route("GET /api/v4/personal_access_tokens/self", func(call) any {
		return object{"scopes": slices.DeleteFunc([]string{"api", "read_api"}, s.lacks)}
	})
	route("GET ", func(call) any {
		return object{
			"id":                      gitlabProjectID,
			"default_branch":          "main",
			"merge_method":            map[bool]string{false: "merge", true: "rebase_merge"}[s.requiresCurrent],
			"merge_trains_enabled":    s.policy.MergeQueue,
			"merge_pipelines_enabled": s.policy.MergeQueue,
		}
	})
	route("GET /members/all/{user_id}", func(c call) any {
		const owner, developer, reporter = 50, 30, 20
		levels := map[int]int{userID(Dev): owner, userID(Bot): developer, userID(Ext): reporter, userID(Coverage): developer}
		if s.readOnly {
			delete(levels, userID(Bot))
		}
		id, _ := strconv.Atoi(c.PathValue("user_id")) // An invalid ID is not a member.
		if levels[id] == 0 {
			return http.StatusNotFound
		}
		return object{"access_level": levels[id]}
	})
	// As by default, only maintainers may merge into a protected branch.
	route("GET /repository/branches/{branch}", func(call) any {
		return object{"protected": s.policy.Approvals > 0, "developers_can_merge": false}
	})
	route("GET /approval_rules", func(call) any { return []object{{"approvals_required": s.policy.Approvals}} })
	route("GET /push_rule", func(call) any {
		if !s.policy.Signatures {
			return nil
		}
		return object{"reject_unsigned_commits": true}
	})
	route("POST /fork", func(call) any {
		if s.hasFork {
			return http.StatusConflict
		}
		s.fork()
		return object{"path_with_namespace": forkPath}
	})
	route("GET /forks", func(c call) any {
		render := func(path string) object { return object{"path_with_namespace": path} }
		return page(c, []string{forkPath}, func(string) bool { return s.hasFork }, render)
	})
	route("GET /pipelines", s.gitlabPipelines)
}

// gitlabPipelines lists pipelines of every source and branch unless it is told otherwise, newest first.
func (s *fake) gitlabPipelines(c call) any {
	query := c.URL.Query()
	commit := query.Get("sha")
	all := s.runsOf(commit)
	if state := s.statuses[commit]; state != "" {
		all = append(all, startedRun{Run{Event: "push", Branch: s.branchOf(commit), State: state}, s.runID(commit), commit})
	}
	return page(c, all, func(r startedRun) bool {
		return (!query.Has("source") || query.Get("source") == r.Event) && (!query.Has("ref") || query.Get("ref") == r.Branch)
	}, func(r startedRun) object { return gitlabPipeline(r.id, commit, r.State) })
}

func gitlabPipeline(id int, commit, state string) object {
	status := strings.NewReplacer("failure", "failed", "pending", "manual").Replace(state)
	return object{"id": id, "sha": commit, "status": status}
}

func (s *fake) gitlabMerges(route func(string, func(call) any)) {
	// This merges at once even if the project has merge trains.
	route("PUT /merge_requests/{pull_number}/merge", func(c call) any {
		if !s.merge(c.item, c.body.Get("sha").Str) {
			return http.StatusConflict
		}
		return s.gitlabItem(c.item)
	})
	const train = " /merge_trains/merge_requests/{pull_number}"
	route("GET"+train, func(c call) any {
		if !c.item.queued {
			return http.StatusNotFound
		}
		return object{"status": "fresh"}
	})
	route("POST"+train, func(c call) any {
		if !s.enqueue(c.item, c.body.Get("sha").Str) {
			return http.StatusConflict
		}
		return []object{{"status": "idle"}}
	})
	route("GET /merge_requests/{pull_number}/reviewers", func(c call) any {
		states := map[string]string{"approval": "approved", "objection": "requested_changes"}
		return page(c, verdicts(c.item), ofKind("approval", "objection"), func(n note) object {
			return object{"user": gitlabUser(n.author), "state": states[n.kind], "created_at": c.item.created}
		})
	})
	route("GET /merge_requests/{pull_number}/approvals", func(c call) any {
		return object{"approved_by": page(c, verdicts(c.item), ofKind("approval"), func(n note) object {
			if s.policy.OldServer {
				return object{"user": gitlabUser(n.author)}
			}
			return object{"user": gitlabUser(n.author), "approved_at": n.at}
		})}
	})
}

// verdicts returns each user's last approval or objection.
func verdicts(i *item) []note {
	last := map[string]note{}
	for _, n := range i.notes {
		if ofKind("approval", "objection")(n) {
			last[n.author] = n
		}
	}
	return slices.SortedFunc(maps.Values(last), func(a, b note) int { return a.id - b.id })
}
