// Package github is the adapter for GitHub and GitHub Enterprise.
package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"pawl/internal/forge"
)

// Host is the public GitHub, whose API has a host of its own.
const Host = "github.com"

var fullPage = github.ListOptions{PerPage: 100}

// Forge implements [forge.Forge].
type Forge struct {
	api         *github.Client
	owner, repo string
}

// New returns the adapter for a repository.
func New(e forge.Endpoint) (*Forge, error) {
	options := []github.ClientOptionsFunc{github.WithHTTPClient(e.Client), github.WithAuthToken(e.Token), github.WithUserAgent("pawl")}
	if e.URL != "https://"+Host {
		options = append(options, github.WithEnterpriseURLs(e.URL, e.URL))
	}
	f := &Forge{}
	f.owner, f.repo, _ = strings.Cut(e.Project, "/")
	var err error
	f.api, err = github.NewClient(options...)
	return f, err
}

// collect converts the items of every page, and keeps those that convert accepts.
func collect[From, To any](pages iter.Seq2[From, error], convert func(From) (To, bool)) (all []To, err error) {
	for item, err := range pages {
		if err != nil {
			return nil, err
		}
		if converted, ok := convert(item); ok {
			all = append(all, converted)
		}
	}
	return all, nil
}

// graphQL is for the few things that the REST API lacks.
func graphQL[Data any](ctx context.Context, f *Forge, query string) (Data, error) {
	var answer struct {
		Data   Data
		Errors []struct{ Message string }
	}
	address := strings.TrimSuffix(f.api.BaseURL(), "v3/") + "graphql"
	request, err := f.api.NewRequest(ctx, http.MethodPost, address, map[string]string{"query": query})
	if err == nil {
		_, err = f.api.Do(request, &answer)
	}
	if err == nil && len(answer.Errors) > 0 {
		err = errors.New(answer.Errors[0].Message)
	}
	return answer.Data, err
}

func user(u *github.User) forge.User { return forge.User{Login: u.GetLogin(), ID: u.GetID()} }

// Me implements [forge.Forge].
func (f *Forge) Me(ctx context.Context) (string, error) {
	me, _, err := f.api.Users.Get(ctx, "")
	if !forge.Refused(err, http.StatusForbidden) {
		return me.GetLogin(), err
	}
	// The token of an App, or of Actions, has no user.
	data, err := graphQL[struct{ Viewer struct{ Login string } }](ctx, f, "{viewer {login}}")
	return strings.TrimSuffix(data.Viewer.Login, "[bot]") + "[bot]", err
}

// CanWrite implements [forge.Forge].
func (f *Forge) CanWrite(ctx context.Context, u forge.User) (bool, error) {
	level, _, err := f.api.Repositories.GetPermissionLevel(ctx, f.owner, f.repo, u.Login)
	if forge.Missing(err) {
		return false, nil
	}
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

func issue(i *github.Issue) forge.Issue {
	return forge.Issue{
		Number: i.GetNumber(), URL: i.GetHTMLURL(), Title: i.GetTitle(), Body: i.GetBody(), Author: user(i.GetUser()),
		Open: i.GetState() == "open", Created: i.GetCreatedAt().Time, Updated: i.GetUpdatedAt().Time,
	}
}

func state(open bool) *string {
	if open {
		return new("open")
	}
	return new("closed")
}

// Issues implements [forge.Forge].
func (f *Forge) Issues(ctx context.Context, filter forge.Filter) ([]forge.Issue, error) {
	options := &github.IssueListByRepoOptions{State: "all", Creator: filter.Author}
	if filter.Label != "" {
		options.State, options.Labels = "open", []string{filter.Label}
	}
	return f.list(ctx, options, false)
}

// list returns issues or pull requests, which GitHub lists together.
func (f *Forge) list(ctx context.Context, options *github.IssueListByRepoOptions, pulls bool) ([]forge.Issue, error) {
	options.ListOptions = fullPage
	return collect(f.api.Issues.ListByRepoIter(ctx, f.owner, f.repo, options), func(i *github.Issue) (forge.Issue, bool) {
		return issue(i), i.IsPullRequest() == pulls
	})
}

// Issue implements [forge.Forge].
func (f *Forge) Issue(ctx context.Context, number int) (forge.Issue, error) {
	i, _, err := f.api.Issues.Get(ctx, f.owner, f.repo, number)
	return issue(i), err
}

// CreateIssue implements [forge.Forge].
func (f *Forge) CreateIssue(ctx context.Context, i forge.Issue) (forge.Issue, error) {
	made, _, err := f.api.Issues.Create(ctx, f.owner, f.repo, github.CreateIssueRequest{Title: i.Title, Body: &i.Body})
	return issue(made), err
}

// EditIssue implements [forge.Forge].
func (f *Forge) EditIssue(ctx context.Context, i forge.Issue) error {
	_, _, err := f.api.Issues.Update(ctx, f.owner, f.repo, i.Number, github.UpdateIssueRequest{Title: &i.Title, Body: &i.Body, State: state(i.Open)})
	return err
}

// History implements [forge.Forge].
func (f *Forge) History(ctx context.Context, i forge.Issue, label string, authorWrites bool) (h forge.History, err error) {
	for event, err := range f.api.Issues.ListIssueEventsIter(ctx, f.owner, f.repo, i.Number, new(fullPage)) {
		switch act := (forge.Act{By: user(event.GetActor()), At: event.GetCreatedAt().Time}); {
		case err != nil:
			return h, err
		case event.GetEvent() == "labeled" && strings.EqualFold(event.GetLabel().GetName(), label):
			h.Labelled = act
		case event.GetEvent() == "renamed":
			h.Edits = append(h.Edits, act)
		}
	}
	if authorWrites {
		return h, nil
	}
	type edit struct {
		EditedAt time.Time
		Editor   struct{ Login string }
	}
	type edited struct{ UserContentEdits struct{ Nodes []edit } }
	data, err := graphQL[struct{ Repository struct{ Issue *edited } }](ctx, f,
		fmt.Sprintf("{repository(owner: %q, name: %q) {issue(number: %d) {userContentEdits(first: 100) {nodes {editedAt editor {login}}}}}}", f.owner, f.repo, i.Number))
	if data.Repository.Issue == nil {
		return h, cmp.Or(err, errors.New("GitHub does not say whether the issue was edited"))
	}
	for _, e := range data.Repository.Issue.UserContentEdits.Nodes {
		h.Edits = append(h.Edits, forge.Act{By: forge.User{Login: e.Editor.Login}, At: e.EditedAt})
	}
	return h, err
}

// Comments implements [forge.Forge].
func (f *Forge) Comments(ctx context.Context, on forge.Thread) ([]forge.Comment, error) {
	pages := f.api.Issues.ListCommentsIter(ctx, f.owner, f.repo, on.Number, &github.IssueListCommentsOptions{ListOptions: fullPage})
	return collect(pages, func(c *github.IssueComment) (forge.Comment, bool) {
		return forge.Comment{ID: fmt.Sprint("c", c.GetID()), Author: user(c.GetUser()), Body: c.GetBody(), At: c.GetCreatedAt().Time}, true
	})
}

// Comment implements [forge.Forge].
func (f *Forge) Comment(ctx context.Context, on forge.Thread, body string) error {
	_, _, err := f.api.Issues.CreateComment(ctx, f.owner, f.repo, on.Number, github.IssueCommentRequest{Body: body})
	return err
}
