package forgetest

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// GitLab returns a repository on a stand-in for GitLab.
func GitLab(tb testing.TB) *Site {
	tb.Helper()
	return newStandIn(tb, "gitlab", func(s *standIn) {
		route := func(pattern string, handler func(call) any) {
			s.route(strings.Replace(pattern, " ", " /api/v4/projects/{project}", 1), handler)
		}
		s.route("GET /api/v4/user", func(call) any { return labUser(Bot) })
		route("GET /members/all/{id}", func(c call) any {
			// Ext is a reporter.
			return object{"access_level": map[string]int{strconv.Itoa(id(Dev)): 50, strconv.Itoa(id(Bot)): 30, strconv.Itoa(id(Ext)): 20}[c.PathValue("id")]}
		})
		route("GET /issues/{issue_number}/resource_label_events", func(c call) any {
			return page(c, c.item.notes, ofKind("labeled"), func(n note) object {
				return object{"action": "add", "user": labUser(n.author), "created_at": n.at, "label": object{"name": Label}}
			})
		})
		route("PUT /merge_requests/{pull_number}/merge", func(c call) any {
			if !s.merge(c.item, c.body.Get("sha").Str) {
				return http.StatusConflict
			}
			return s.labItem(c.item)
		})
		route("GET /pipelines", func(c call) any {
			commit := c.URL.Query().Get("sha")
			return page(c, []string{commit}, func(string) bool { return s.statuses[commit] != "" }, s.labPipeline)
		})
		for _, kind := range []string{"/issues", "/merge_requests"} {
			s.labItems(route, kind, kind != "/issues")
		}
	})
}

func labUser(login string) object { return object{"username": login, "id": id(login)} }

func (s *standIn) labItem(i *item) object {
	o := object{
		"id": i.number, "iid": i.number, "web_url": fmt.Sprint("https://forge.invalid/", i.number), "title": i.title, "description": nil,
		"author": labUser(i.author), "state": "opened", "created_at": i.created, "updated_at": i.updated,
	}
	if i.body != "" {
		o["description"] = i.body
	}
	if i.merge != "" {
		// After a fast-forward there is neither commit.
		o["state"], o["merge_commit_sha"], o["squash_commit_sha"] = "merged", nil, nil
		if s.style == Squash {
			o["squash_commit_sha"] = i.merge
		} else if s.style != FastForward {
			o["merge_commit_sha"] = i.merge
		}
	} else if i.closed {
		o["state"] = "closed"
	}
	if i.branch != "" {
		o["source_branch"], o["target_branch"], o["sha"], o["draft"] = i.branch, i.target, s.tip(i), strings.HasPrefix(i.title, "Draft:")
		// The head pipeline is the last that ran, on whichever commit.
		for commit := range s.statuses {
			if o["head_pipeline"] == nil || commit == i.head {
				o["head_pipeline"] = s.labPipeline(commit)
			}
		}
	}
	return o
}

func labNote(n note) object {
	o := object{"id": n.id, "author": labUser(n.author), "body": n.body, "created_at": n.at}
	switch n.kind {
	case "edited":
		o["system"], o["body"] = true, "changed the description"
	case "review":
		o["position"] = object{"new_path": n.path, "new_line": 1}
	}
	return o
}

func (s *standIn) labItems(route func(string, func(call) any), kind string, pulls bool) {
	one := kind + "/{issue_number}"
	route("GET "+kind, func(c call) any {
		if query := c.URL.Query(); !query.Has("state") {
			c.URL.RawQuery += "&state=all"
		}
		return s.list(c, "author_username", func(i *item) bool { return (i.branch != "") == pulls }, s.labItem)
	})
	route("POST "+kind, func(c call) any {
		get := c.body.Get
		i := &item{title: get("title").Str, body: get("description").Str, author: Bot, branch: get("source_branch").Str, target: get("target_branch").Str}
		if !pulls {
			return s.labItem(s.add(i))
		} else if s.propose(i) == nil {
			return http.StatusConflict
		}
		return s.labItem(i)
	})
	route("GET "+one, func(c call) any { return s.labItem(c.item) })
	route("PUT "+one, func(c call) any {
		s.edit(c.item, c.body.Get("title"), c.body.Get("description"), c.body.Get("state_event").Str)
		return s.labItem(c.item)
	})
	route("GET "+one+"/notes", func(c call) any { return page(c, c.item.notes, ofKind("comment", "review", "edited"), labNote) })
	route("POST "+one+"/notes", func(c call) any {
		return labNote(s.note(c.item, note{kind: "comment", author: Bot, body: c.body.Get("body").Str}))
	})
}

func (s *standIn) labPipeline(commit string) object {
	return object{"sha": commit, "status": strings.NewReplacer("failure", "failed", "pending", "manual").Replace(s.statuses[commit])}
}
