// Package gitlab is the adapter for GitLab.
package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"pawl/internal/forge"
)

// Host is the public GitLab.
const Host = "gitlab.com"

var fullPage = gitlab.ListOptions{PerPage: 100}

// Forge implements [forge.Forge].
type Forge struct {
	api     *gitlab.Client
	project string
}

// New returns the adapter for a repository. Left to itself, the library would send a write again.
func New(e forge.Endpoint) (*Forge, error) {
	api, err := gitlab.NewClient(e.Token, gitlab.WithBaseURL(e.URL), gitlab.WithHTTPClient(e.Client), gitlab.WithoutRetries(), gitlab.WithUserAgent("pawl"))
	return &Forge{api, e.Project}, err
}

// collect converts the items of every page, and keeps those that convert accepts.
func collect[From, To any](page func(gitlab.PaginationOptionFunc) ([]From, *gitlab.Response, error), convert func(From) (To, bool)) (all []To, err error) {
	for item, err := range gitlab.Scan2(page) {
		if err != nil {
			return nil, err
		}
		if converted, ok := convert(item); ok {
			all = append(all, converted)
		}
	}
	return all, nil
}

// value returns what a pointer points at, or the zero value.
func value[T any](p *T) T { return *cmp.Or(p, new(T)) }

// Me implements [forge.Forge].
func (f *Forge) Me(ctx context.Context) (string, error) {
	me, _, err := f.api.Users.CurrentUser(gitlab.WithContext(ctx))
	return value(me).Username, err
}

// CanWrite implements [forge.Forge].
func (f *Forge) CanWrite(ctx context.Context, u forge.User) (bool, error) {
	member, _, err := f.api.ProjectMembers.GetInheritedProjectMember(f.project, u.ID, gitlab.WithContext(ctx))
	if forge.Missing(err) {
		return false, nil
	}
	return value(member).AccessLevel >= gitlab.DeveloperPermissions, err
}

func issue(p *gitlab.Issue) forge.Issue {
	i := value(p)
	return forge.Issue{
		Number: int(i.IID), URL: i.WebURL, Title: i.Title, Body: i.Description, Author: forge.User{Login: value(i.Author).Username, ID: value(i.Author).ID},
		Open: i.State == "opened", Created: value(i.CreatedAt), Updated: value(i.UpdatedAt),
	}
}

func stateEvent(open bool) *string {
	if open {
		return new("reopen")
	}
	return new("close")
}

// Issues implements [forge.Forge].
func (f *Forge) Issues(ctx context.Context, filter forge.Filter) ([]forge.Issue, error) {
	options := &gitlab.ListProjectIssuesOptions{ListOptions: fullPage, AuthorUsername: &filter.Author}
	if filter.Label != "" {
		options.AuthorUsername, options.State, options.Labels = nil, new("opened"), &gitlab.LabelOptions{filter.Label}
	}
	return collect(func(page gitlab.PaginationOptionFunc) ([]*gitlab.Issue, *gitlab.Response, error) {
		return f.api.Issues.ListProjectIssues(f.project, options, page, gitlab.WithContext(ctx))
	}, func(i *gitlab.Issue) (forge.Issue, bool) { return issue(i), true })
}

// Issue implements [forge.Forge].
func (f *Forge) Issue(ctx context.Context, number int) (forge.Issue, error) {
	i, _, err := f.api.Issues.GetIssue(f.project, int64(number), gitlab.WithContext(ctx))
	return issue(i), err
}

// CreateIssue implements [forge.Forge].
func (f *Forge) CreateIssue(ctx context.Context, i forge.Issue) (forge.Issue, error) {
	made, _, err := f.api.Issues.CreateIssue(f.project, &gitlab.CreateIssueOptions{Title: &i.Title, Description: &i.Body}, gitlab.WithContext(ctx))
	return issue(made), err
}

// EditIssue implements [forge.Forge].
func (f *Forge) EditIssue(ctx context.Context, i forge.Issue) error {
	_, _, err := f.api.Issues.UpdateIssue(f.project, int64(i.Number), &gitlab.UpdateIssueOptions{Title: &i.Title, Description: &i.Body, StateEvent: stateEvent(i.Open)}, gitlab.WithContext(ctx))
	return err
}

// History implements [forge.Forge]. Here a reporter, who cannot write, may edit any issue.
func (f *Forge) History(ctx context.Context, i forge.Issue, label string, _ bool) (h forge.History, err error) {
	labelled, err := collect(func(page gitlab.PaginationOptionFunc) ([]*gitlab.LabelEvent, *gitlab.Response, error) {
		return f.api.ResourceLabelEvents.ListIssueLabelEvents(f.project, int64(i.Number), &gitlab.ListLabelEventsOptions{ListOptions: fullPage}, page, gitlab.WithContext(ctx))
	}, func(e *gitlab.LabelEvent) (forge.Act, bool) {
		return act(e.User.Username, e.User.ID, e.CreatedAt), e.Action == "add" && strings.EqualFold(e.Label.Name, label)
	})
	if err != nil {
		return h, err
	}
	for _, act := range labelled {
		if !act.At.Before(h.Labelled.At) {
			h.Labelled = act
		}
	}
	h.Edits, err = collect(f.notes(ctx, forge.Thread{Number: i.Number}), func(n *gitlab.Note) (forge.Act, bool) {
		edit := strings.Contains(n.Body, "changed the description") || strings.Contains(n.Body, "changed title") || strings.Contains(n.Body, "changed the title")
		return act(n.Author.Username, n.Author.ID, n.CreatedAt), n.System && edit
	})
	return h, err
}

func act(login string, id int64, at *time.Time) forge.Act {
	return forge.Act{By: forge.User{Login: login, ID: id}, At: value(at)}
}

func (f *Forge) notes(ctx context.Context, on forge.Thread) func(gitlab.PaginationOptionFunc) ([]*gitlab.Note, *gitlab.Response, error) {
	return func(page gitlab.PaginationOptionFunc) ([]*gitlab.Note, *gitlab.Response, error) {
		if on.Pull {
			options := &gitlab.ListMergeRequestNotesOptions{ListOptions: fullPage, Sort: new("asc")}
			return f.api.Notes.ListMergeRequestNotes(f.project, int64(on.Number), options, page, gitlab.WithContext(ctx))
		}
		return f.api.Notes.ListIssueNotes(f.project, int64(on.Number), &gitlab.ListIssueNotesOptions{ListOptions: fullPage, Sort: new("asc")}, page, gitlab.WithContext(ctx))
	}
}

// Comments implements [forge.Forge]. They include those on code. An internal note is left out, as the agent might repeat it in public.
func (f *Forge) Comments(ctx context.Context, on forge.Thread) ([]forge.Comment, error) {
	return collect(f.notes(ctx, on), func(n *gitlab.Note) (forge.Comment, bool) {
		at := value(n.Position)
		c := forge.Comment{ID: fmt.Sprint("c", n.ID), Author: forge.User{Login: n.Author.Username, ID: n.Author.ID}, Body: n.Body, At: value(n.CreatedAt), Path: at.NewPath, Line: int(at.NewLine), Resolved: n.Resolved}
		return c, !n.System && !n.Internal
	})
}

// Comment implements [forge.Forge].
func (f *Forge) Comment(ctx context.Context, on forge.Thread, body string) (err error) {
	if on.Pull {
		_, _, err = f.api.Notes.CreateMergeRequestNote(f.project, int64(on.Number), &gitlab.CreateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	} else {
		_, _, err = f.api.Notes.CreateIssueNote(f.project, int64(on.Number), &gitlab.CreateIssueNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	}
	return err
}
