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

// api returns a client for one context, as the library has no other way to take one. It does not ask for the server's version.
func (f *Forge) api(ctx context.Context) *gitea.Client {
	client, _ := gitea.NewClient(f.URL, gitea.SetContext(ctx), gitea.SetHTTPClient(f.Client), gitea.SetToken(f.Token), gitea.SetGiteaVersion("")) // These cannot fail.
	return client
}

// get reads what the library cannot.
func get[T any](ctx context.Context, f *Forge, path string) (value T, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.URL+path, nil)
	if err != nil {
		return value, err
	}
	request.Header.Set("Authorization", "token "+f.Token)
	response, err := f.Client.Do(request)
	if err != nil {
		return value, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&value)
	return value, err
}

// collect follows the links from page to page. The server decides how long a page is, so a short one does not prove the end.
func collect[T any](page func(gitea.ListOptions) ([]T, *gitea.Response, error)) (all []T, err error) {
	for next := 1; next != 0; {
		items, response, err := page(gitea.ListOptions{Page: next, PageSize: 100})
		if err != nil {
			return nil, err
		}
		all, next = append(all, items...), response.NextPage
	}
	return all, nil
}

// value returns what a pointer points at, or the zero value.
func value[T any](p *T) T { return *cmp.Or(p, new(T)) }

func user(u *gitea.User) forge.User { return forge.User{Login: value(u).UserName, ID: value(u).ID} }

// Me implements [forge.Forge].
func (f *Forge) Me(ctx context.Context) (string, error) {
	me, _, err := f.api(ctx).GetMyUserInfo()
	return user(me).Login, err
}

// CanWrite implements [forge.Forge].
func (f *Forge) CanWrite(ctx context.Context, u forge.User) (bool, error) {
	api := f.api(ctx)
	access, _, err := api.CollaboratorPermission(f.owner, f.repo, u.Login)
	if forge.Missing(err) {
		return false, nil
	} else if !forge.Refused(err, http.StatusForbidden) {
		return slices.Contains([]gitea.AccessMode{gitea.AccessModeWrite, gitea.AccessModeAdmin, gitea.AccessModeOwner}, value(access).Permission), err
	}
	// Only an admin may ask that. Those who can be assigned are those who can write, except in an organisation.
	if _, _, err := api.GetOrg(f.owner); !forge.Missing(err) {
		return false, cmp.Or(err, errors.New("in an organisation, Gitea tells only a repository's admins who may write: make the token's user one"))
	}
	writers, _, err := api.GetAssignees(f.owner, f.repo)
	return slices.ContainsFunc(writers, func(w *gitea.User) bool { return w.ID == u.ID }), err
}

func issue(p *gitea.Issue) forge.Issue {
	i := value(p)
	return forge.Issue{Number: int(i.Index), URL: i.HTMLURL, Title: i.Title, Body: i.Body, Author: user(i.Poster), Open: i.State == gitea.StateOpen, Created: i.Created, Updated: i.Updated}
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
	return f.list(ctx, gitea.ListIssueOption{State: gitea.StateOpen, Type: gitea.IssueTypeIssue, Labels: []string{filter.Label}})
}

// list checks labels itself: the server passes over one that the repository does not have, and lists everything.
func (f *Forge) list(ctx context.Context, options gitea.ListIssueOption) (issues []forge.Issue, err error) {
	api := f.api(ctx)
	wanted := func(label *gitea.Label) bool { return strings.EqualFold(label.Name, options.Labels[0]) }
	unlabelled := func(i *gitea.Issue) bool { return options.Labels != nil && !slices.ContainsFunc(i.Labels, wanted) }
	found, err := collect(func(page gitea.ListOptions) ([]*gitea.Issue, *gitea.Response, error) {
		options.ListOptions = page
		items, response, err := api.ListRepoIssues(f.owner, f.repo, options)
		if err == nil && page.Page == 1 && response.NextPage != 0 && slices.ContainsFunc(items, unlabelled) {
			// The other pages are worth reading only if the label is the organisation's.
			shared, err := collect(func(page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
				return api.ListOrgLabels(f.owner, gitea.ListOrgLabelsOptions{ListOptions: page})
			})
			if forge.Missing(err) || err == nil && !slices.ContainsFunc(shared, wanted) {
				response.NextPage = 0
			}
		}
		return items, response, err
	})
	for _, i := range slices.DeleteFunc(found, unlabelled) {
		issues = append(issues, issue(i))
	}
	return issues, err
}

// Issue implements [forge.Forge].
func (f *Forge) Issue(ctx context.Context, number int) (forge.Issue, error) {
	i, _, err := f.api(ctx).GetIssue(f.owner, f.repo, int64(number))
	return issue(i), err
}

// CreateIssue implements [forge.Forge].
func (f *Forge) CreateIssue(ctx context.Context, i forge.Issue) (forge.Issue, error) {
	made, _, err := f.api(ctx).CreateIssue(f.owner, f.repo, gitea.CreateIssueOption{Title: i.Title, Body: i.Body})
	return issue(made), err
}

// EditIssue implements [forge.Forge].
func (f *Forge) EditIssue(ctx context.Context, i forge.Issue) error {
	_, _, err := f.api(ctx).EditIssue(f.owner, f.repo, int64(i.Number), gitea.EditIssueOption{Title: i.Title, Body: &i.Body, State: state(i.Open)})
	return err
}

// History implements [forge.Forge].
func (f *Forge) History(ctx context.Context, i forge.Issue, label string, authorWrites bool) (h forge.History, err error) {
	// The library takes an event's label for a list, and fails on it. With no page named, the server gives all events.
	events, err := get[[]struct {
		Type, Body string
		User       *gitea.User
		Label      gitea.Label
		At         time.Time `json:"created_at"`
	}](ctx, f, fmt.Sprintf("/api/v1/repos/%s/issues/%d/timeline", f.Project, i.Number))
	for _, event := range events {
		switch act := (forge.Act{By: user(event.User), At: event.At}); {
		case event.Type == "label" && event.Body == "1" && strings.EqualFold(event.Label.Name, label):
			h.Labelled = act
		case event.Type == "change_title":
			h.Edits = append(h.Edits, act)
		}
	}
	if err != nil || authorWrites {
		return h, err
	}
	if edited, known := f.lastEdit(ctx, i); known && !edited.IsZero() {
		h.Edits = append(h.Edits, forge.Act{At: edited})
	} else if !known && i.Updated.After(h.Labelled.At) {
		h.Edits = append(h.Edits, forge.Act{At: i.Updated})
	}
	return h, nil
}

var editTime = regexp.MustCompile(`<relative-time [^>]*datetime="([^"]+)"`)

// lastEdit reads when a body was last edited from the web page's own list, newest first, as the API has none. It takes no token, so it is known only in a public repository.
func (f *Forge) lastEdit(ctx context.Context, i forge.Issue) (at time.Time, known bool) {
	list, err := get[map[string][]struct{ Name string }](ctx, f, fmt.Sprintf("/%s/issues/%d/content-history/list?comment_id=0", f.Project, i.Number))
	versions, listed := list["results"]
	if err != nil || len(versions) == 0 {
		return at, listed
	}
	written := editTime.FindStringSubmatch(versions[0].Name)
	if written == nil {
		return at, false
	}
	at, err = time.Parse(time.RFC3339, written[1])
	return at, err == nil
}

// Comments implements [forge.Forge].
func (f *Forge) Comments(ctx context.Context, on forge.Thread) (comments []forge.Comment, err error) {
	found, err := collect(func(page gitea.ListOptions) ([]*gitea.Comment, *gitea.Response, error) {
		return f.api(ctx).ListIssueComments(f.owner, f.repo, int64(on.Number), gitea.ListIssueCommentOptions{ListOptions: page})
	})
	for _, c := range found {
		comments = append(comments, forge.Comment{ID: fmt.Sprint("c", c.ID), Author: user(c.Poster), Body: c.Body, At: c.Created})
	}
	return comments, err
}

// Comment implements [forge.Forge].
func (f *Forge) Comment(ctx context.Context, on forge.Thread, body string) error {
	_, _, err := f.api(ctx).CreateIssueComment(f.owner, f.repo, int64(on.Number), gitea.CreateIssueCommentOption{Body: body})
	return err
}
