package forgetest

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// GitHub returns a repository on a fake GitHub Enterprise server. Its routes are spelled as in GitHub's OpenAPI
// description, against which a test checks them.
func GitHub(tb testing.TB) *Site {
	tb.Helper()
	return newFake(tb, "github", func(s *fake) {
		route := func(pattern string, handler func(call) any) {
			s.route(strings.Replace(pattern, " ", " /api/v3/repos/{owner}/{repo}", 1), handler)
		}
		s.route("GET /api/v3/user", func(call) any { return githubUser(Bot) })
		s.route("POST /api/graphql", s.githubGraphQL)
		route("GET /collaborators/{username}/permission", func(c call) any {
			return object{"permission": map[string]string{Dev: "admin", Bot: "write", Ext: "read"}[c.PathValue("username")]}
		})
		// GitHub redirects the link of an attachment to its storage.
		s.HandleFunc("GET /user-attachments/files/{upload...}", func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/storage/"+r.PathValue("upload"), http.StatusFound)
		})
		s.HandleFunc("GET /storage/{upload...}", s.serveUpload)
		s.githubIssues(route)
		s.githubPulls(route)
		s.githubJobs(route)
	})
}

func githubUser(login string) object { return object{"login": login, "id": userID(login)} }

func githubLabel(name string) object { return object{"name": name} }

func githubItem(i *item) object {
	o := object{
		"number":     i.number,
		"node_id":    strconv.Itoa(i.number),
		"html_url":   fmt.Sprint("https://forge.invalid/", i.number),
		"title":      i.title,
		"body":       nil,
		"user":       githubUser(i.author),
		"state":      "open",
		"labels":     renderAll(i.labels, githubLabel),
		"assignees":  renderAll(i.assignees, githubUser),
		"created_at": i.created,
		"updated_at": i.updated,
	}
	if i.body != "" {
		o["body"] = i.body
	}
	if i.closed {
		o["state"] = "closed"
	}
	return o
}

func githubNote(n note) object {
	return object{"id": n.id, "user": githubUser(n.author), "body": n.body}
}

func (s *fake) githubIssues(route func(string, func(call) any)) {
	issue := func(i *item) object {
		o := githubItem(i)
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
	route("POST /issues/{issue_number}/labels", func(c call) any {
		c.item.labels = with(c.item.labels, stringsOf(c.body.Get("labels"))...)
		return renderAll(c.item.labels, githubLabel)
	})
	route("POST /issues/{issue_number}/assignees", func(c call) any {
		for _, login := range stringsOf(c.body.Get("assignees")) {
			if login == Dev || login == Bot { // Others are silently ignored.
				c.item.assignees = with(c.item.assignees, login)
			}
		}
		return issue(c.item)
	})
	route("GET /issues/{issue_number}/events", func(c call) any {
		return page(c, c.item.notes, ofKind("labeled"), func(n note) object {
			return object{
				"id":         n.id,
				"event":      n.kind,
				"actor":      githubUser(n.author),
				"created_at": n.at,
				"label":      object{"name": Label},
			}
		})
	})
	route("GET /issues/{issue_number}/comments", func(c call) any {
		return page(c, c.item.notes, ofKind("comment"), githubNote)
	})
	route("POST /issues/{issue_number}/comments", func(c call) any {
		return githubNote(s.addNote(c.item, note{kind: "comment", author: Bot, body: c.body.Get("body").Str}))
	})
}

func (s *fake) githubPulls(route func(string, func(call) any)) {
	pull := func(i *item) object {
		o := githubItem(i)
		o["head"] = object{"ref": i.branch, "sha": s.tip(i)}
		o["base"] = object{"ref": i.target}
		o["draft"] = i.draft
		o["merged_at"] = nil
		if i.merge != "" {
			o["merged_at"] = i.updated
			o["merge_commit_sha"] = i.merge
		}
		return o
	}
	route("GET /pulls", func(c call) any { return s.list(c, "", func(i *item) bool { return i.branch != "" }, pull) })
	route("POST /pulls", func(c call) any {
		get := c.body.Get
		created := s.addPull(&item{
			title:  get("title").Str,
			body:   get("body").Str,
			author: Bot,
			branch: get("head").Str,
			target: get("base").Str,
			draft:  get("draft").Bool(),
		})
		if created == nil {
			return http.StatusUnprocessableEntity
		}
		return pull(created)
	})
	route("GET /pulls/{pull_number}", func(c call) any {
		o := pull(c.item)
		if s.isOutdated(c.item) {
			o["mergeable_state"] = "behind"
		}
		return o
	})
	route("PATCH /pulls/{pull_number}", func(c call) any {
		s.edit(c.item, c.body.Get("title"), c.body.Get("body"), c.body.Get("state").Str)
		return pull(c.item)
	})
	route("POST /pulls/{pull_number}/requested_reviewers", func(c call) any {
		reviewers := stringsOf(c.body.Get("reviewers"))
		for _, login := range reviewers {
			if login == c.item.author || login != Dev && login != Bot {
				return http.StatusUnprocessableEntity // Only collaborators other than the author can be asked.
			}
		}
		c.item.reviewers = with(c.item.reviewers, reviewers...)
		return pull(c.item)
	})
	route("PUT /pulls/{pull_number}/merge", func(c call) any {
		if s.style != "" && c.body.Get("merge_method").Str != string(s.style) {
			return http.StatusMethodNotAllowed
		}
		if !s.merge(c.item, c.body.Get("sha").Str) {
			return http.StatusConflict
		}
		return object{"merged": true, "sha": c.item.merge}
	})
	route("GET /pulls/{pull_number}/reviews", func(c call) any {
		return page(c, c.item.notes, ofKind("review", "reply"), func(n note) object {
			if n.kind == "reply" { // GitHub puts each reply in a review of its own.
				return object{"id": n.id, "user": githubUser(n.author), "body": "", "state": "COMMENTED"}
			}
			return object{"id": n.id, "user": githubUser(n.author), "body": "See below.", "state": "CHANGES_REQUESTED"}
		})
	})
	codeComment := func(n note) object {
		o := githubNote(n)
		o["pull_request_review_id"], o["path"], o["line"] = n.id, n.path, 1
		if n.replyTo != 0 {
			o["in_reply_to_id"] = n.replyTo
		}
		return o
	}
	route("GET /pulls/{pull_number}/comments", func(c call) any {
		return page(c, c.item.notes, ofKind("review", "reply"), codeComment)
	})
	route("POST /pulls/{pull_number}/comments/{comment_id}/replies", func(c call) any {
		reply, ok := s.addReply(c, c.PathValue("comment_id"))
		if !ok {
			return http.StatusNotFound
		}
		return codeComment(reply)
	})
	// CI results are served as check runs. GitHub reports the combined state of zero commit statuses as pending.
	route("GET /commits/{ref}/status", func(call) any { return object{"state": "pending", "statuses": []object{}} })
	route("GET /commits/{ref}/check-runs", func(c call) any {
		runs := []object{}
		if state := s.statuses[c.PathValue("ref")]; state == "pending" {
			runs = append(runs, object{"name": "build", "status": "in_progress", "conclusion": nil})
		} else if state != "" {
			runs = append(runs, object{
				"name":       "build",
				"status":     "completed",
				"conclusion": state,
				"output":     object{"title": state},
			})
		}
		return object{"total_count": len(runs), "check_runs": runs}
	})
}

var (
	graphQLItem = regexp.MustCompile(`(number|pullRequestId): "?(\d+)`)
	// graphQLRepositoryField finds the field that a query asks of a repository.
	graphQLRepositoryField = regexp.MustCompile(`repository\([^)]*\)\s*\{\s*(\w+)`)
)

func (s *fake) githubGraphQL(c call) any {
	query := c.body.Get("query").Str
	// Of the fields of GitHub's Repository, the fake has only those that Pawl asks for.
	field := graphQLRepositoryField.FindStringSubmatch(query)
	if field != nil && field[1] != "issue" && field[1] != "pullRequest" {
		message := fmt.Sprintf("Field '%s' doesn't exist on type 'Repository'", field[1])
		return object{"errors": []object{{"message": message}}}
	}
	m := graphQLItem.FindStringSubmatch(query)
	if m == nil {
		return object{"data": object{"viewer": object{"login": "github-actions"}}}
	}
	number, _ := strconv.Atoi(m[2]) // The pattern matches only digits.
	i := s.items[number-1]
	if m[1] == "pullRequestId" { // This is the mutation that ends a draft.
		i.draft = false
	}
	if field != nil && field[1] == "pullRequest" {
		return object{"data": object{"repository": object{"pullRequest": githubThreads(i)}}}
	}
	edits := []object{}
	for _, n := range i.notes {
		if n.kind == "edited" {
			edits = append(edits, object{"editedAt": n.at, "editor": object{"login": n.author}})
		}
	}
	return object{"data": object{"repository": object{"issue": object{"userContentEdits": object{"nodes": edits}}}}}
}

func githubThreads(i *item) object {
	threads := []object{}
	for _, n := range i.notes {
		if n.kind == "review" {
			first := object{"fullDatabaseId": strconv.Itoa(n.id)}
			threads = append(threads, object{"isResolved": n.resolved, "comments": object{"nodes": []object{first}}})
		}
	}
	return object{"reviewThreads": object{"pageInfo": object{"hasNextPage": false}, "nodes": threads}}
}
