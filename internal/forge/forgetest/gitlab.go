package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// GitLab returns a repository on a fake GitLab server.
func GitLab(tb testing.TB) *Site {
	tb.Helper()
	return newFake(tb, "gitlab", func(s *fake) {
		route := func(pattern string, handler func(call) any) {
			s.route(strings.Replace(pattern, " ", " /api/v4/projects/{project}", 1), handler)
		}
		s.route("GET /api/v4/user", func(call) any { return gitlabUser(Bot) })
		s.route("GET /api/v4/users", func(c call) any {
			isNamed := func(login string) bool { return strings.EqualFold(login, c.URL.Query().Get("username")) }
			return page(c, []string{Dev, Bot, Ext}, isNamed, gitlabUser)
		})
		s.HandleFunc("GET /api/v4/projects/{project}/uploads/{upload...}", func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Private-Token") != fakeToken || r.PathValue("project") != "dev/shop" {
				http.NotFound(w, r)
				return
			}
			s.serveUpload(w, r)
		})
		route("GET /issues/{issue_number}/resource_label_events", func(c call) any {
			return page(c, c.item.notes, ofKind("labeled"), func(n note) object {
				return object{"action": "add", "user": gitlabUser(n.author), "created_at": n.at, "label": object{"name": Label}}
			})
		})
		const discussions = " /merge_requests/{pull_number}/discussions"
		route("GET"+discussions, func(c call) any {
			return page(c, c.item.notes, ofKind("comment", "review"), func(first note) object {
				var notes []object
				for _, n := range c.item.notes {
					if n.id == first.id || n.replyTo == first.id {
						notes = append(notes, gitlabNote(n))
					}
				}
				return object{"id": strconv.Itoa(first.id), "notes": notes}
			})
		})
		route("POST"+discussions+"/{discussion_id}/notes", func(c call) any {
			reply, ok := s.addReply(c, c.PathValue("discussion_id"))
			if !ok {
				return http.StatusNotFound
			}
			return gitlabNote(reply)
		})
		s.gitlabJobs(route)
		s.gitlabProject(route)
		s.gitlabMerges(route)
		for _, kind := range []string{"/issues", "/merge_requests"} {
			s.gitlabItems(route, kind, kind != "/issues")
		}
	})
}

func gitlabUser(login string) object { return object{"username": login, "id": userID(login)} }

func (s *fake) gitlabItem(i *item) object {
	o := object{
		"id":          i.number,
		"iid":         i.number,
		"web_url":     fmt.Sprint("https://forge.invalid/", i.number),
		"title":       i.title,
		"description": nil,
		"author":      gitlabUser(i.author),
		"state":       "opened",
		"labels":      append([]string{}, i.labels...),
		"assignees":   renderAll(i.assignees, gitlabUser),
		"created_at":  i.created,
		"updated_at":  i.updated,
	}
	if i.branch == "" {
		o["confidential"] = i.confidential
	}
	if i.body != "" {
		o["description"] = i.body
	}
	if i.merge != "" {
		// After a fast-forward, GitLab reports neither a merge commit nor a squash commit.
		o["state"], o["merged_at"] = "merged", i.merged
		o["merge_commit_sha"], o["squash_commit_sha"] = nil, nil
		if s.style == Squash {
			o["squash_commit_sha"] = i.merge
		} else if s.style != FastForward {
			o["merge_commit_sha"] = i.merge
		}
	} else if i.closed {
		o["state"] = "closed"
	}
	if i.branch != "" {
		o["source_branch"] = i.branch
		o["target_branch"] = i.target
		o["sha"] = s.tip(i)
		o["reviewers"] = renderAll(i.reviewers, gitlabUser)
		o["draft"] = strings.HasPrefix(i.title, "Draft:")
		o["user_notes_count"] = len(i.notes)
		switch {
		case s.isComputing():
			o["detailed_merge_status"] = "checking"
		case s.lacksApprovals(i): // This hides that the branch is behind.
			o["detailed_merge_status"] = "not_approved"
		case s.isOutdated(i):
			o["detailed_merge_status"] = "need_rebase"
		default:
			o["detailed_merge_status"] = "mergeable"
		}
		// As on GitLab, the head pipeline may belong to an earlier commit.
		for commit := range s.statuses {
			if o["head_pipeline"] == nil || commit == i.head {
				o["head_pipeline"] = gitlabPipeline(s.runID(commit), commit, s.statuses[commit])
			}
		}
	}
	return o
}

func gitlabNote(n note) object {
	o := object{"id": n.id, "author": gitlabUser(n.author), "body": n.body, "created_at": n.at}
	switch n.kind {
	case "edited":
		o["system"] = true
		o["body"] = "changed the description"
	case "approval":
		o["system"] = true
		o["body"] = "approved this merge request"
	case "review", "reply":
		o["resolved"] = n.resolved
		o["position"] = object{"new_path": n.path, "new_line": 1}
	}
	return o
}

func (s *fake) gitlabItems(route func(string, func(call) any), kind string, pulls bool) {
	one := kind + "/{issue_number}"
	route("GET "+kind, func(c call) any {
		if query := c.URL.Query(); !query.Has("state") {
			c.URL.RawQuery += "&state=all"
		}
		return s.list(c, "author_username", func(i *item) bool { return (i.branch != "") == pulls }, s.gitlabItem)
	})
	route("POST "+kind, func(c call) any {
		get := c.body.Get
		i := &item{
			title:  get("title").Str,
			body:   get("description").Str,
			author: Bot,
			branch: get("source_branch").Str,
			target: get("target_branch").Str,
			inFork: c.PathValue("project") == forkPath && get("target_project_id").Int() == gitlabProjectID,
		}
		if !pulls {
			return s.gitlabItem(s.add(i))
		}
		if s.addPull(i) == nil {
			return http.StatusConflict
		}
		return s.gitlabItem(i)
	})
	route("GET "+one, func(c call) any { return s.gitlabItem(c.item) })
	route("PUT "+one, func(c call) any {
		if !s.retarget(c.item, c.body.Get("target_branch")) {
			return http.StatusUnprocessableEntity
		}
		s.edit(c.item, c.body.Get("title"), c.body.Get("description"), c.body.Get("state_event").Str)
		if labels := c.body.Get("add_labels").Str; labels != "" {
			c.item.labels = with(c.item.labels, strings.Split(labels, ",")...)
		}
		replaceUsers(&c.item.assignees, c.body.Get("assignee_ids"))
		replaceUsers(&c.item.reviewers, c.body.Get("reviewer_ids"))
		return s.gitlabItem(c.item)
	})
	route("GET "+one+"/notes", func(c call) any {
		return page(c, c.item.notes, ofKind("comment", "review", "reply", "edited", "approval"), gitlabNote)
	})
	route("POST "+one+"/notes", func(c call) any {
		return gitlabNote(s.addNote(c.item, note{kind: "comment", author: Bot, body: c.body.Get("body").Str}))
	})
}

// replaceUsers replaces a list of users with those that have the given IDs, if the request has any.
func replaceUsers(users *[]string, ids gjson.Result) {
	if ids.Exists() {
		*users = slices.DeleteFunc([]string{Bot, Dev, Ext}, func(login string) bool {
			return !slices.Contains(stringsOf(ids), strconv.Itoa(userID(login)))
		})
	}
}
