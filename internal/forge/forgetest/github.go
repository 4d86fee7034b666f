package forgetest

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// GitHub returns a repository on a stand-in for GitHub Enterprise. Its routes are spelled as in GitHub's OpenAPI description.
func GitHub(tb testing.TB) *Site {
	tb.Helper()
	return newStandIn(tb, "github", func(s *standIn) {
		route := func(pattern string, handler func(call) any) {
			s.route(strings.Replace(pattern, " ", " /api/v3/repos/{owner}/{repo}", 1), handler)
		}
		s.route("GET /api/v3/user", func(call) any { return hubUser(Bot) })
		s.route("POST /api/graphql", s.hubGraphQL)
		route("GET /collaborators/{username}/permission", func(c call) any {
			return object{"permission": map[string]string{Dev: "admin", Bot: "write", Ext: "read"}[c.PathValue("username")]}
		})
		s.hubIssues(route)
		s.hubPulls(route)
	})
}

func hubUser(login string) object { return object{"login": login, "id": id(login)} }

func hubItem(i *item) object {
	o := object{
		"number": i.number, "node_id": strconv.Itoa(i.number), "html_url": fmt.Sprint("https://forge.invalid/", i.number), "title": i.title, "body": nil,
		"user": hubUser(i.author), "state": "open", "created_at": i.created, "updated_at": i.updated,
	}
	if i.body != "" {
		o["body"] = i.body
	}
	if i.closed {
		o["state"] = "closed"
	}
	return o
}

func hubNote(n note) object { return object{"id": n.id, "user": hubUser(n.author), "body": n.body} }

func (s *standIn) hubIssues(route func(string, func(call) any)) {
	issue := func(i *item) object {
		o := hubItem(i)
		if i.branch != "" {
			o["pull_request"] = object{"html_url": o["html_url"]}
		}
		return o
	}
	route("GET /issues", func(c call) any { return s.list(c, "creator", func(*item) bool { return true }, issue) })
	route("POST /issues", func(c call) any {
		return issue(s.add(&item{title: c.body.Get("title").Str, body: c.body.Get("body").Str, author: Bot}))
	})
	route("GET /issues/{issue_number}", func(c call) any { return issue(c.item) })
	route("PATCH /issues/{issue_number}", func(c call) any {
		s.edit(c.item, c.body.Get("title"), c.body.Get("body"), c.body.Get("state").Str)
		return issue(c.item)
	})
	route("GET /issues/{issue_number}/events", func(c call) any {
		return page(c, c.item.notes, ofKind("labeled"), func(n note) object {
			return object{"id": n.id, "event": n.kind, "actor": hubUser(n.author), "created_at": n.at, "label": object{"name": Label}}
		})
	})
	route("GET /issues/{issue_number}/comments", func(c call) any { return page(c, c.item.notes, ofKind("comment"), hubNote) })
	route("POST /issues/{issue_number}/comments", func(c call) any {
		return hubNote(s.note(c.item, note{kind: "comment", author: Bot, body: c.body.Get("body").Str}))
	})
}

func (s *standIn) hubPulls(route func(string, func(call) any)) {
	pull := func(i *item) object {
		o := hubItem(i)
		o["head"], o["base"], o["draft"], o["merged_at"] = object{"ref": i.branch, "sha": s.tip(i)}, object{"ref": i.target}, i.draft, nil
		if i.merge != "" {
			o["merged_at"], o["merge_commit_sha"] = i.updated, i.merge
		}
		return o
	}
	route("GET /pulls", func(c call) any { return s.list(c, "", func(i *item) bool { return i.branch != "" }, pull) })
	route("POST /pulls", func(c call) any {
		get := c.body.Get
		if made := s.propose(&item{title: get("title").Str, body: get("body").Str, author: Bot, branch: get("head").Str, target: get("base").Str, draft: get("draft").Bool()}); made != nil {
			return pull(made)
		}
		return http.StatusUnprocessableEntity
	})
	route("GET /pulls/{pull_number}", func(c call) any { return pull(c.item) })
	route("PATCH /pulls/{pull_number}", func(c call) any {
		s.edit(c.item, c.body.Get("title"), c.body.Get("body"), c.body.Get("state").Str)
		return pull(c.item)
	})
	route("PUT /pulls/{pull_number}/merge", func(c call) any {
		if s.style != "" && c.body.Get("merge_method").Str != string(s.style) {
			return http.StatusMethodNotAllowed
		} else if !s.merge(c.item, c.body.Get("sha").Str) {
			return http.StatusConflict
		}
		return object{"merged": true, "sha": c.item.merge}
	})
	route("GET /pulls/{pull_number}/reviews", func(c call) any {
		return page(c, c.item.notes, ofKind("review"), func(n note) object {
			return object{"id": n.id, "user": hubUser(n.author), "body": "See below.", "state": "CHANGES_REQUESTED"}
		})
	})
	route("GET /pulls/{pull_number}/comments", func(c call) any {
		return page(c, c.item.notes, ofKind("review"), func(n note) object {
			o := hubNote(n)
			o["pull_request_review_id"], o["path"], o["line"] = n.id, n.path, 1
			return o
		})
	})
	// A result is a check run, and with no statuses their combined state reads as pending.
	route("GET /commits/{ref}/status", func(call) any { return object{"state": "pending", "statuses": []object{}} })
	route("GET /commits/{ref}/check-runs", func(c call) any {
		runs := []object{}
		if state := s.statuses[c.PathValue("ref")]; state == "pending" {
			runs = append(runs, object{"name": "build", "status": "in_progress", "conclusion": nil})
		} else if state != "" {
			runs = append(runs, object{"name": "build", "status": "completed", "conclusion": state, "output": object{"title": state}})
		}
		return object{"total_count": len(runs), "check_runs": runs}
	})
}

var graphQLItem = regexp.MustCompile(`(number|pullRequestId): "?(\d+)`)

func (s *standIn) hubGraphQL(c call) any {
	m := graphQLItem.FindStringSubmatch(c.body.Get("query").Str)
	if m == nil {
		return object{"data": object{"viewer": object{"login": "github-actions"}}}
	}
	number, _ := strconv.Atoi(m[2]) // They are digits.
	i, edits := s.items[number-1], []object{}
	i.draft = i.draft && m[1] != "pullRequestId"
	for _, n := range i.notes {
		if n.kind == "edited" {
			edits = append(edits, object{"editedAt": n.at, "editor": object{"login": n.author}})
		}
	}
	return object{"data": object{"repository": object{"issue": object{"userContentEdits": object{"nodes": edits}}}}}
}
