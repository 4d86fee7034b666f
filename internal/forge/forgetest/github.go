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
		s.githubChecks(route)
		s.githubRepo(route)
		s.githubApp(route)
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
	return object{"id": n.id, "user": githubUser(n.author), "body": n.body, "created_at": n.at}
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
		if !c.body.Get("title").Exists() {
			return http.StatusUnprocessableEntity
		}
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
			o["merged_at"] = i.merged
			o["merge_commit_sha"] = i.merge
		}
		return o
	}
	route("GET /pulls", func(c call) any { return s.list(c, "", func(i *item) bool { return i.branch != "" }, pull) })
	route("POST /pulls", func(c call) any {
		get := c.body.Get
		if !get("head").Exists() {
			return http.StatusUnprocessableEntity
		}
		if s.policy.Token == Actions {
			return errorReply(http.StatusForbidden, "GitHub Actions is not permitted to create or approve pull requests.")
		}
		branch, inFork := strings.CutPrefix(get("head").Str, Bot+":")
		created := s.addPull(&item{
			title:  get("title").Str,
			body:   get("body").Str,
			author: Bot,
			branch: branch,
			inFork: inFork,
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
		switch state := s.statuses[c.item.head]; {
		case s.isComputing():
			o["mergeable_state"] = "unknown"
		case s.lacksApprovals(c.item): // This hides that the branch is behind.
			o["mergeable_state"] = "blocked"
		case s.isOutdated(c.item):
			o["mergeable_state"] = "behind"
		case state == "failure", state == "pending":
			o["mergeable_state"] = "unstable"
		default:
			o["mergeable_state"] = "clean"
		}
		return o
	})
	route("PATCH /pulls/{pull_number}", func(c call) any {
		if !s.retarget(c.item, c.body.Get("base")) {
			return http.StatusUnprocessableEntity
		}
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
		// GitHub puts each reply in a review of its own.
		states := map[string]string{
			"review": "CHANGES_REQUESTED", "objection": "CHANGES_REQUESTED", "reply": "COMMENTED", "approval": "APPROVED",
		}
		return page(c, c.item.notes, func(n note) bool { return states[n.kind] != "" }, func(n note) object {
			o := object{"id": n.id, "user": githubUser(n.author), "body": "", "state": states[n.kind], "submitted_at": n.at}
			if n.kind == "review" {
				o["body"] = "See below."
			}
			return o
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
}

var (
	graphQLItem = regexp.MustCompile(`(number|pullRequestId): "?(\d+)`)
	graphQLHead = regexp.MustCompile(`expectedHeadOid: "(\w+)"`)
	// graphQLRepositoryField finds the field that a query asks of a repository.
	graphQLRepositoryField = regexp.MustCompile(`repository\([^)]*\)\s*\{\s*(\w+)`)
)

func (s *fake) githubGraphQL(c call) any {
	query := c.body.Get("query").Str
	// Of the fields of GitHub's Repository, the fake has only those that Pawl asks for.
	field := graphQLRepositoryField.FindStringSubmatch(query)
	if field != nil && field[1] != "issue" && field[1] != "pullRequest" {
		if known := s.githubRepositoryField(field[1], strings.Contains(query, `"main"`)); known != nil {
			return object{"data": object{"repository": known}}
		}
		message := fmt.Sprintf("Field '%s' doesn't exist on type 'Repository'", field[1])
		return object{"errors": []object{{"message": message, "extensions": object{"code": "undefinedField"}}}}
	}
	m := graphQLItem.FindStringSubmatch(query)
	if m == nil {
		login := "github-actions"
		if s.app.isCurrent(tokenOf(c.Request)) {
			login = "app[bot]"
		}
		return object{"data": object{"viewer": object{"login": login}}}
	}
	number, _ := strconv.Atoi(m[2]) // The pattern matches only digits.
	i := s.items[number-1]
	switch head := graphQLHead.FindStringSubmatch(query); {
	case strings.Contains(query, "markPullRequestReadyForReview"):
		i.draft = false
		return object{"data": object{}}
	case strings.Contains(query, "enqueuePullRequest"):
		if head == nil || !s.enqueue(i, head[1]) {
			return object{"errors": []object{{"type": "UNPROCESSABLE", "message": "The head has changed"}}}
		}
		return object{"data": object{}}
	case strings.Contains(query, "isInMergeQueue"):
		return object{"data": object{"repository": object{"pullRequest": s.githubQueue(i)}}}
	case strings.Contains(query, "reviewThreads"):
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
