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
	"sync/atomic"
	"time"

	"github.com/google/go-github/v93/github"

	"pawl/internal/forge"
	"pawl/internal/run"
)

// Host is the public GitHub. Unlike GitHub Enterprise, it serves its API from a separate host.
const Host = "github.com"

// apiVersion is fixed, because the next version no longer reports the commit that a merge created.
const apiVersion = "2022-11-28"

var fullPage = github.ListOptions{PerPage: 100}

// Forge implements [forge.Forge].
type Forge struct {
	endpoint    forge.Endpoint
	api         *github.Client
	owner, repo string
	// refusesCheckRuns is set once the token has been found unable to read them.
	refusesCheckRuns atomic.Bool
}

// New returns the adapter for a repository.
func New(e forge.Endpoint) (*Forge, error) {
	client := *e.Client
	client.Transport = authorizer{e}
	options := []github.ClientOptionsFunc{
		github.WithHTTPClient(&client),
		github.WithUserAgent("pawl"),
		github.WithDisableRateLimitCheck(), // The library's own error would not say when to resume.
	}
	switch host := strings.TrimPrefix(e.URL, "https://"); {
	case host == Host:
	case strings.HasSuffix(host, ".ghe.com"): // This is GitHub Enterprise Cloud with data residency.
		options = append(options, github.WithURLs(new("https://api."+host+"/"), nil))
	default:
		options = append(options, github.WithEnterpriseURLs(e.URL, e.URL))
	}
	api, err := github.NewClient(options...)
	owner, repo, _ := strings.Cut(e.Project, "/")
	return &Forge{endpoint: e, api: api, owner: owner, repo: repo}, err
}

// authorizer gives each request the token that is current.
type authorizer struct{ endpoint forge.Endpoint }

func (a authorizer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if err := authorize(r.Context(), a.endpoint, r.Header); err != nil {
		return nil, err
	}
	return a.endpoint.Client.Transport.RoundTrip(r)
}

func authorize(ctx context.Context, e forge.Endpoint, header http.Header) error {
	token, err := e.CurrentToken(ctx)
	header.Set("Authorization", "Bearer "+token)
	header.Set("X-GitHub-Api-Version", apiVersion)
	return err
}

// call sends a request to a path below the repository, for what the library does not offer.
func (f *Forge) call(ctx context.Context, method, path string, body, result any) (*github.Response, error) {
	request, err := f.api.NewRequest(ctx, method, "repos/"+f.owner+"/"+f.repo+path, body)
	if err != nil {
		return nil, err
	}
	return f.api.Do(request, result)
}

// collect fetches every page, converts its items, and keeps those for which convert reports true.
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

// queryError is an error that the GraphQL API reports in a successful response.
type queryError string

func (e queryError) Error() string { return string(e) }

// errNoSuchField means that the server is too old for a query.
const errNoSuchField queryError = "the server's GraphQL API lacks a field that Pawl asks for"

// graphQL runs a query, for the few things that the REST API does not offer.
func graphQL[Data any](ctx context.Context, f *Forge, query string) (Data, error) {
	var response struct {
		Data   Data
		Errors []struct {
			Type, Message string
			Extensions    struct{ Code string }
		}
	}
	url := strings.TrimSuffix(f.api.BaseURL(), "v3/") + "graphql"
	request, err := f.api.NewRequest(ctx, http.MethodPost, url, map[string]string{"query": query})
	if err != nil {
		return response.Data, err
	}
	reply, err := f.api.Do(request, &response)
	if err != nil || len(response.Errors) == 0 {
		return response.Data, err
	}
	switch first := response.Errors[0]; {
	case strings.HasPrefix(first.Type, "RATE_LIMIT"):
		until := cmp.Or(reply.Rate.Reset.Time, time.Now().Add(time.Minute))
		return response.Data, &forge.StatusError{Status: http.StatusTooManyRequests, Message: first.Message, Until: until}
	case first.Extensions.Code == "undefinedField":
		return response.Data, errNoSuchField
	default:
		return response.Data, queryError(first.Message)
	}
}

func toUser(u *github.User) forge.User { return forge.User{Login: u.GetLogin(), ID: u.GetID()} }

// Me implements [forge.Forge].
func (f *Forge) Me(ctx context.Context) (string, error) {
	me, _, err := f.api.Users.Get(ctx, "")
	if !forge.HasStatus(err, http.StatusForbidden) {
		return me.GetLogin(), err
	}
	// The token of a GitHub App or of GitHub Actions has no user in the REST API.
	data, err := graphQL[struct{ Viewer struct{ Login string } }](ctx, f, "{viewer {login}}")
	return strings.TrimSuffix(data.Viewer.Login, "[bot]") + "[bot]", err
}

// FilesURL implements [forge.Forge].
func (f *Forge) FilesURL(commit run.Commit) string {
	return f.endpoint.URL + "/" + f.endpoint.Project + "/blob/" + string(commit) + "/"
}

// CanWrite implements [forge.Forge].
func (f *Forge) CanWrite(ctx context.Context, u forge.User) (bool, error) {
	level, _, err := f.api.Repositories.GetPermissionLevel(ctx, f.owner, f.repo, u.Login)
	if forge.IsNotFound(err) {
		return false, nil
	}
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

func toIssue(i *github.Issue) forge.Issue {
	if i == nil {
		return forge.Issue{}
	}
	issue := forge.Issue{
		Number:  i.GetNumber(),
		URL:     i.GetHTMLURL(),
		Title:   i.GetTitle(),
		Body:    i.GetBody(),
		Author:  toUser(i.GetUser()),
		Open:    i.GetState() == "open",
		Created: i.GetCreatedAt().Time,
		Updated: i.GetUpdatedAt().Time,
		IsPull:  i.IsPullRequest(),
	}
	for _, label := range i.Labels {
		issue.Labels = append(issue.Labels, label.GetName())
	}
	for _, assignee := range i.Assignees {
		issue.Assignees = append(issue.Assignees, assignee.GetLogin())
	}
	return issue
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

// list returns either issues or pull requests. GitHub returns both in one list.
func (f *Forge) list(ctx context.Context, options *github.IssueListByRepoOptions, pulls bool) ([]forge.Issue, error) {
	options.ListOptions = fullPage
	pages := f.api.Issues.ListByRepoIter(ctx, f.owner, f.repo, options)
	return collect(pages, func(i *github.Issue) (forge.Issue, bool) { return toIssue(i), i.IsPullRequest() == pulls })
}

// Issue implements [forge.Forge].
func (f *Forge) Issue(ctx context.Context, number int) (forge.Issue, error) {
	i, _, err := f.api.Issues.Get(ctx, f.owner, f.repo, number)
	return toIssue(i), err
}

// CreateIssue implements [forge.Forge].
func (f *Forge) CreateIssue(ctx context.Context, i forge.Issue) (forge.Issue, error) {
	created, _, err := f.api.Issues.Create(ctx, f.owner, f.repo, github.CreateIssueRequest{Title: i.Title, Body: &i.Body})
	return toIssue(created), err
}

// EditIssue implements [forge.Forge].
func (f *Forge) EditIssue(ctx context.Context, i forge.Issue) error {
	request := github.UpdateIssueRequest{Title: &i.Title, Body: &i.Body, State: state(i.Open)}
	_, _, err := f.api.Issues.Update(ctx, f.owner, f.repo, i.Number, request)
	return err
}

// History implements [forge.Forge].
func (f *Forge) History(ctx context.Context, i forge.Issue, label string, authorWrites bool) (forge.History, error) {
	var h forge.History
	for event, err := range f.api.Issues.ListIssueEventsIter(ctx, f.owner, f.repo, i.Number, new(fullPage)) {
		if err != nil {
			return h, err
		}
		act := forge.Action{By: toUser(event.GetActor()), At: event.GetCreatedAt().Time}
		switch {
		case event.GetEvent() == "labeled" && strings.EqualFold(event.GetLabel().GetName(), label):
			h.Labelled = act
		case event.GetEvent() == "renamed":
			h.Edits = append(h.Edits, act)
		}
	}
	if authorWrites {
		return h, nil
	}
	edits, err := f.bodyEdits(ctx, i.Number)
	h.Edits = append(h.Edits, edits...)
	return h, err
}

// bodyEdits returns the edits of an issue's body, which only the GraphQL API reports.
func (f *Forge) bodyEdits(ctx context.Context, number int) ([]forge.Action, error) {
	const query = "{repository(owner: %q, name: %q) {issue(number: %d) " +
		"{userContentEdits(first: 100) {nodes {editedAt editor {login}}}}}}"
	type edit struct {
		EditedAt time.Time
		Editor   struct{ Login string }
	}
	type result struct {
		Repository struct {
			Issue *struct{ UserContentEdits struct{ Nodes []edit } }
		}
	}
	data, err := graphQL[result](ctx, f, fmt.Sprintf(query, f.owner, f.repo, number))
	if err != nil {
		return nil, err
	}
	if data.Repository.Issue == nil {
		return nil, errors.New("GitHub does not say whether the issue was edited")
	}
	var edits []forge.Action
	for _, e := range data.Repository.Issue.UserContentEdits.Nodes {
		edits = append(edits, forge.Action{By: forge.User{Login: e.Editor.Login}, At: e.EditedAt})
	}
	return edits, nil
}

// Comments implements [forge.Forge].
func (f *Forge) Comments(ctx context.Context, on forge.Thread) ([]forge.Comment, error) {
	options := &github.IssueListCommentsOptions{ListOptions: fullPage}
	pages := f.api.Issues.ListCommentsIter(ctx, f.owner, f.repo, on.Number, options)
	return collect(pages, func(c *github.IssueComment) (forge.Comment, bool) {
		return forge.Comment{
			ID:     fmt.Sprint("c", c.GetID()),
			Author: toUser(c.GetUser()),
			Body:   c.GetBody(),
			At:     c.GetCreatedAt().Time,
		}, true
	})
}

// Comment implements [forge.Forge].
func (f *Forge) Comment(ctx context.Context, on forge.Thread, body string) error {
	_, _, err := f.api.Issues.CreateComment(ctx, f.owner, f.repo, on.Number, github.IssueCommentRequest{Body: body})
	return err
}
