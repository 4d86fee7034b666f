// Package gitea is the adapter for Gitea and Forgejo.
package gitea

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"

	"pawl/internal/forge"
	"pawl/internal/run"
)

// Forge implements [forge.Forge].
type Forge struct {
	forge.Endpoint
	owner, repo string
}

// New returns the adapter for a repository.
func New(e forge.Endpoint) (*Forge, error) {
	f := &Forge{Endpoint: e}
	f.owner, f.repo, _ = strings.Cut(e.Project, "/")
	return f, nil
}

// api returns a client for one context, because the library accepts a context only when a client is created.
func (f *Forge) api(ctx context.Context) *gitea.Client {
	client, _ := gitea.NewClient(f.URL, // None of these options can fail.
		gitea.SetContext(ctx),
		gitea.SetHTTPClient(f.Client),
		gitea.SetToken(f.Token),
		gitea.SetGiteaVersion(""), // This saves the request for the server's version.
	)
	return client
}

// get fetches and decodes JSON that the library cannot read.
func get[T any](ctx context.Context, f *Forge, path string) (result T, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.URL+path, nil)
	if err != nil {
		return result, err
	}
	request.Header.Set("Authorization", "token "+f.Token)
	response, err := f.Client.Do(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&result)
	return result, err
}

// collect fetches every page by following the links. The server decides the page size, so a short page does not
// mean that the list has ended.
func collect[T any](page func(gitea.ListOptions) ([]T, *gitea.Response, error)) (all []T, err error) {
	for next := 1; next != 0; {
		items, response, err := page(gitea.ListOptions{Page: next, PageSize: 100})
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		next = response.NextPage
	}
	return all, nil
}

// deref returns *p, or the zero value if p is nil.
func deref[T any](p *T) T { return *cmp.Or(p, new(T)) }

func toUser(u *gitea.User) forge.User { return forge.User{Login: deref(u).UserName, ID: deref(u).ID} }

// Me implements [forge.Forge].
func (f *Forge) Me(ctx context.Context) (string, error) {
	me, _, err := f.api(ctx).GetMyUserInfo()
	return toUser(me).Login, err
}

// FilesURL implements [forge.Forge].
func (f *Forge) FilesURL(commit run.Commit) string {
	return f.URL + "/" + f.Project + "/src/commit/" + string(commit) + "/"
}

// CanWrite implements [forge.Forge].
func (f *Forge) CanWrite(ctx context.Context, u forge.User) (bool, error) {
	access, _, err := f.api(ctx).CollaboratorPermission(f.owner, f.repo, u.Login)
	switch {
	case forge.IsNotFound(err):
		return false, nil
	case forge.HasStatus(err, http.StatusForbidden): // Only an administrator may ask for permissions.
		return f.canBeAssigned(ctx, u)
	default:
		writers := []gitea.AccessMode{gitea.AccessModeWrite, gitea.AccessModeAdmin, gitea.AccessModeOwner}
		return slices.Contains(writers, deref(access).Permission), err
	}
}

// canBeAssigned reports whether issues can be assigned to a user, which is the same as having write access. In an
// organisation that also holds for the members of teams that may only read, so for them it returns an error.
func (f *Forge) canBeAssigned(ctx context.Context, u forge.User) (bool, error) {
	api := f.api(ctx)
	assignees, _, err := api.GetAssignees(f.owner, f.repo)
	if !slices.ContainsFunc(assignees, func(a *gitea.User) bool { return a.ID == u.ID }) {
		return false, err
	}
	switch _, _, err := api.GetOrg(f.owner); {
	case forge.IsNotFound(err):
		return true, nil
	case err != nil:
		return false, err
	default:
		return false, errors.New("in an organisation, Gitea tells only a repository's admins who may write: " +
			"make the token's user an admin of the repository")
	}
}

func toIssue(p *gitea.Issue) forge.Issue {
	i := deref(p)
	issue := forge.Issue{
		Number:  int(i.Index),
		URL:     i.HTMLURL,
		Title:   i.Title,
		Body:    i.Body,
		Author:  toUser(i.Poster),
		Open:    i.State == gitea.StateOpen,
		Created: i.Created,
		Updated: i.Updated,
		IsPull:  i.PullRequest != nil,
	}
	for _, label := range i.Labels {
		issue.Labels = append(issue.Labels, label.Name)
	}
	for _, assignee := range i.Assignees {
		issue.Assignees = append(issue.Assignees, assignee.UserName)
	}
	return issue
}

func state(open bool) *gitea.StateType {
	if open {
		return new(gitea.StateOpen)
	}
	return new(gitea.StateClosed)
}

// Issues implements [forge.Forge].
func (f *Forge) Issues(ctx context.Context, filter forge.Filter) ([]forge.Issue, error) {
	if filter.Label == "" {
		return f.list(ctx, gitea.ListIssueOption{State: gitea.StateAll, Type: gitea.IssueTypeIssue, CreatedBy: filter.Author})
	}
	return f.list(ctx, gitea.ListIssueOption{
		State:  gitea.StateOpen,
		Type:   gitea.IssueTypeIssue,
		Labels: []string{filter.Label},
	})
}

// list returns the issues that match options. It checks the label itself, because the server ignores a label that
// the repository does not have, and then lists everything.
func (f *Forge) list(ctx context.Context, options gitea.ListIssueOption) (issues []forge.Issue, err error) {
	api := f.api(ctx)
	unlabelled := func(i *gitea.Issue) bool { return options.Labels != nil && !toIssue(i).HasLabel(options.Labels[0]) }
	found, err := collect(func(page gitea.ListOptions) ([]*gitea.Issue, *gitea.Response, error) {
		options.ListOptions = page
		items, response, err := api.ListRepoIssues(f.owner, f.repo, options)
		if err != nil {
			return nil, nil, err
		}
		// If the server ignored the label, later pages matter only if the label belongs to the organisation.
		ignored := page.Page == 1 && response.NextPage != 0 && slices.ContainsFunc(items, unlabelled)
		if ignored && !f.mayBeOrgLabel(ctx, options.Labels[0]) {
			response.NextPage = 0
		}
		return items, response, nil
	})
	for _, i := range slices.DeleteFunc(found, unlabelled) {
		issues = append(issues, toIssue(i))
	}
	return issues, err
}

// mayBeOrgLabel reports false only if the label is known not to belong to the repository's organisation.
func (f *Forge) mayBeOrgLabel(ctx context.Context, name string) bool {
	labels, err := f.orgLabels(ctx)
	if err != nil {
		return !forge.IsNotFound(err)
	}
	return findLabel(labels, name) != nil
}

func (f *Forge) orgLabels(ctx context.Context) ([]*gitea.Label, error) {
	return collect(func(page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
		return f.api(ctx).ListOrgLabels(f.owner, gitea.ListOrgLabelsOptions{ListOptions: page})
	})
}

// findLabel returns nil if no label has the name.
func findLabel(labels []*gitea.Label, name string) *gitea.Label {
	for _, label := range labels {
		if strings.EqualFold(label.Name, name) {
			return label
		}
	}
	return nil
}

// Issue implements [forge.Forge].
func (f *Forge) Issue(ctx context.Context, number int) (forge.Issue, error) {
	i, _, err := f.api(ctx).GetIssue(f.owner, f.repo, int64(number))
	return toIssue(i), err
}

// CreateIssue implements [forge.Forge].
func (f *Forge) CreateIssue(ctx context.Context, i forge.Issue) (forge.Issue, error) {
	created, _, err := f.api(ctx).CreateIssue(f.owner, f.repo, gitea.CreateIssueOption{Title: i.Title, Body: i.Body})
	return toIssue(created), err
}

// EditIssue implements [forge.Forge].
func (f *Forge) EditIssue(ctx context.Context, i forge.Issue) error {
	options := gitea.EditIssueOption{Title: i.Title, Body: &i.Body, State: state(i.Open)}
	_, _, err := f.api(ctx).EditIssue(f.owner, f.repo, int64(i.Number), options)
	return err
}

// timelineEvent replaces the library's type, which wrongly declares an event's label as a list.
type timelineEvent struct {
	Type string
	// Body is "1" if a label was added, rather than removed.
	Body  string
	User  *gitea.User
	Label gitea.Label
	At    time.Time `json:"created_at"`
}

// History implements [forge.Forge].
func (f *Forge) History(ctx context.Context, i forge.Issue, label string, authorWrites bool) (forge.History, error) {
	var h forge.History
	// The server returns all events if the request specifies no page.
	events, err := get[[]timelineEvent](ctx, f, fmt.Sprintf("/api/v1/repos/%s/issues/%d/timeline", f.Project, i.Number))
	if err != nil {
		return h, err
	}
	for _, event := range events {
		act := forge.Action{By: toUser(event.User), At: event.At}
		switch {
		case event.Type == "label" && event.Body == "1" && strings.EqualFold(event.Label.Name, label):
			h.Labelled = act
		case event.Type == "change_title":
			h.Edits = append(h.Edits, act)
		}
	}
	if authorWrites {
		return h, nil
	}
	if edited, known := f.lastEdit(ctx, i); known && !edited.IsZero() {
		h.Edits = append(h.Edits, forge.Action{At: edited})
	} else if !known && i.Updated.After(h.Labelled.At) {
		h.Edits = append(h.Edits, forge.Action{At: i.Updated})
	}
	return h, nil
}

var editTime = regexp.MustCompile(`<relative-time [^>]*datetime="([^"]+)"`)

// lastEdit returns when an issue's body was last edited, or the zero time if it never was.
//
// The API does not report that, so lastEdit reads the web page's list of versions, which has the newest first. That
// list ignores tokens, so the result is known only for a public repository.
func (f *Forge) lastEdit(ctx context.Context, i forge.Issue) (at time.Time, known bool) {
	path := fmt.Sprintf("/%s/issues/%d/content-history/list?comment_id=0", f.Project, i.Number)
	list, err := get[map[string][]struct{ Name string }](ctx, f, path)
	versions, listed := list["results"]
	if err != nil || len(versions) == 0 {
		return time.Time{}, listed
	}
	match := editTime.FindStringSubmatch(versions[0].Name)
	if match == nil {
		return time.Time{}, false
	}
	at, err = time.Parse(time.RFC3339, match[1])
	return at, err == nil
}

// commentPrefix tells the IDs of comments from those of reviews.
const commentPrefix = "c"

// Comments implements [forge.Forge].
func (f *Forge) Comments(ctx context.Context, on forge.Thread) (comments []forge.Comment, err error) {
	found, err := collect(func(page gitea.ListOptions) ([]*gitea.Comment, *gitea.Response, error) {
		options := gitea.ListIssueCommentOptions{ListOptions: page}
		return f.api(ctx).ListIssueComments(f.owner, f.repo, int64(on.Number), options)
	})
	for _, c := range found {
		comments = append(comments, forge.Comment{
			ID:     fmt.Sprint(commentPrefix, c.ID),
			Author: toUser(c.Poster),
			Body:   c.Body,
			At:     c.Created,
		})
	}
	return comments, err
}

// Comment implements [forge.Forge].
func (f *Forge) Comment(ctx context.Context, on forge.Thread, body string) error {
	options := gitea.CreateIssueCommentOption{Body: body}
	_, _, err := f.api(ctx).CreateIssueComment(f.owner, f.repo, int64(on.Number), options)
	return err
}
