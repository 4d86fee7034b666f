// Package gitlab is the adapter for GitLab.
package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"pawl/internal/forge"
	"pawl/internal/run"
)

// Host is the public GitLab.
const Host = "gitlab.com"

var fullPage = gitlab.ListOptions{PerPage: 100}

// Forge implements [forge.Forge].
type Forge struct {
	endpoint forge.Endpoint
	api      *gitlab.Client
	project  string
}

// New returns the adapter for a repository.
func New(e forge.Endpoint) (*Forge, error) {
	api, err := gitlab.NewClient(e.Token,
		gitlab.WithBaseURL(e.URL),
		gitlab.WithHTTPClient(e.Client),
		gitlab.WithoutRetries(), // The library's own retries would send a write twice.
		gitlab.WithUserAgent("pawl"),
	)
	return &Forge{endpoint: e, api: api, project: e.Project}, err
}

// A pager fetches one page of a list.
type pager[T any] = func(gitlab.PaginationOptionFunc) ([]T, *gitlab.Response, error)

// collect fetches every page, converts its items, and keeps those for which convert reports true.
func collect[From, To any](page pager[From], convert func(From) (To, bool)) (all []To, err error) {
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

// deref returns *p, or the zero value if p is nil.
func deref[T any](p *T) T { return *cmp.Or(p, new(T)) }

// Me implements [forge.Forge].
func (f *Forge) Me(ctx context.Context) (string, error) {
	me, _, err := f.api.Users.CurrentUser(gitlab.WithContext(ctx))
	return deref(me).Username, err
}

// FilesURL implements [forge.Forge].
func (f *Forge) FilesURL(commit run.Commit) string {
	return f.endpoint.URL + "/" + f.endpoint.Project + "/-/blob/" + string(commit) + "/"
}

// CanWrite implements [forge.Forge]. Each project token and service account is a member with a role, like a person.
func (f *Forge) CanWrite(ctx context.Context, u forge.User) (bool, error) {
	if level, err := f.accessLevel(ctx, u.ID); level < gitlab.DeveloperPermissions {
		return false, err
	}
	user, _, err := f.api.Users.GetUser(u.ID, nil, gitlab.WithContext(ctx))
	return err == nil && !user.Bot, err
}

func (f *Forge) accessLevel(ctx context.Context, user int64) (gitlab.AccessLevelValue, error) {
	member, _, err := f.api.ProjectMembers.GetInheritedProjectMember(f.project, user, gitlab.WithContext(ctx))
	if forge.IsNotFound(err) {
		return gitlab.NoPermissions, nil
	}
	return deref(member).AccessLevel, err
}

func toIssue(p *gitlab.Issue) forge.Issue {
	i := deref(p)
	issue := forge.Issue{
		Number:  int(i.IID),
		URL:     i.WebURL,
		Title:   i.Title,
		Body:    i.Description,
		Author:  forge.User{Login: deref(i.Author).Username, ID: deref(i.Author).ID},
		Open:    i.State == "opened",
		Created: deref(i.CreatedAt),
		Updated: deref(i.UpdatedAt),
		Labels:  i.Labels,

		Confidential: i.Confidential,
	}
	for _, assignee := range i.Assignees {
		issue.Assignees = append(issue.Assignees, assignee.Username)
	}
	return issue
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
		options = &gitlab.ListProjectIssuesOptions{
			ListOptions: fullPage,
			State:       new("opened"),
			Labels:      &gitlab.LabelOptions{filter.Label},
		}
	}
	return collect(func(page gitlab.PaginationOptionFunc) ([]*gitlab.Issue, *gitlab.Response, error) {
		return f.api.Issues.ListProjectIssues(f.project, options, page, gitlab.WithContext(ctx))
	}, func(i *gitlab.Issue) (forge.Issue, bool) { return toIssue(i), true })
}

// Issue implements [forge.Forge].
func (f *Forge) Issue(ctx context.Context, number int) (forge.Issue, error) {
	i, _, err := f.api.Issues.GetIssue(f.project, int64(number), gitlab.WithContext(ctx))
	return toIssue(i), err
}

// CreateIssue implements [forge.Forge].
func (f *Forge) CreateIssue(ctx context.Context, i forge.Issue) (forge.Issue, error) {
	options := &gitlab.CreateIssueOptions{Title: &i.Title, Description: &i.Body}
	created, _, err := f.api.Issues.CreateIssue(f.project, options, gitlab.WithContext(ctx))
	return toIssue(created), err
}

// EditIssue implements [forge.Forge].
func (f *Forge) EditIssue(ctx context.Context, i forge.Issue) error {
	options := &gitlab.UpdateIssueOptions{Title: &i.Title, Description: &i.Body, StateEvent: stateEvent(i.Open)}
	_, _, err := f.api.Issues.UpdateIssue(f.project, int64(i.Number), options, gitlab.WithContext(ctx))
	return err
}

// History implements [forge.Forge]. It always lists the edits, because on GitLab a user with the Reporter role can
// edit any issue without being able to push.
func (f *Forge) History(ctx context.Context, i forge.Issue, label string, _ bool) (forge.History, error) {
	var h forge.History
	labellings, err := collect(f.labelEvents(ctx, i.Number), func(e *gitlab.LabelEvent) (forge.Action, bool) {
		return act(e.User.Username, e.User.ID, e.CreatedAt), e.Action == "add" && strings.EqualFold(e.Label.Name, label)
	})
	if err != nil {
		return h, err
	}
	for _, labelling := range labellings {
		if !labelling.At.Before(h.Labelled.At) {
			h.Labelled = labelling
		}
	}
	h.Edits, err = collect(f.notes(ctx, forge.Thread{Number: i.Number}), func(n *gitlab.Note) (forge.Action, bool) {
		return act(n.Author.Username, n.Author.ID, n.CreatedAt), recordsEdit(n)
	})
	return h, err
}

// recordsEdit reports whether GitLab wrote the note to record an edit of the title or the description.
func recordsEdit(n *gitlab.Note) bool {
	return n.System && (strings.Contains(n.Body, "changed the description") ||
		strings.Contains(n.Body, "changed title") ||
		strings.Contains(n.Body, "changed the title"))
}

func act(login string, id int64, at *time.Time) forge.Action {
	return forge.Action{By: forge.User{Login: login, ID: id}, At: deref(at)}
}

func (f *Forge) labelEvents(ctx context.Context, number int) pager[*gitlab.LabelEvent] {
	options := &gitlab.ListLabelEventsOptions{ListOptions: fullPage}
	events := f.api.ResourceLabelEvents
	return func(page gitlab.PaginationOptionFunc) ([]*gitlab.LabelEvent, *gitlab.Response, error) {
		return events.ListIssueLabelEvents(f.project, int64(number), options, page, gitlab.WithContext(ctx))
	}
}

func (f *Forge) notes(ctx context.Context, on forge.Thread) pager[*gitlab.Note] {
	return func(page gitlab.PaginationOptionFunc) ([]*gitlab.Note, *gitlab.Response, error) {
		if on.Pull {
			options := &gitlab.ListMergeRequestNotesOptions{ListOptions: fullPage, Sort: new("asc")}
			return f.api.Notes.ListMergeRequestNotes(f.project, int64(on.Number), options, page, gitlab.WithContext(ctx))
		}
		options := &gitlab.ListIssueNotesOptions{ListOptions: fullPage, Sort: new("asc")}
		return f.api.Notes.ListIssueNotes(f.project, int64(on.Number), options, page, gitlab.WithContext(ctx))
	}
}

// Comments implements [forge.Forge]. The result includes comments on code.
func (f *Forge) Comments(ctx context.Context, on forge.Thread) (comments []forge.Comment, err error) {
	if !on.Pull {
		return collect(f.notes(ctx, on), toComment)
	}
	// Only this list tells apart two discussions about the same line.
	list := &gitlab.ListMergeRequestDiscussionsOptions{ListOptions: fullPage}
	discussions, err := collect(func(page gitlab.PaginationOptionFunc) ([]*gitlab.Discussion, *gitlab.Response, error) {
		return f.api.Discussions.ListMergeRequestDiscussions(f.project, int64(on.Number), list, page, gitlab.WithContext(ctx))
	}, func(d *gitlab.Discussion) (*gitlab.Discussion, bool) { return d, true })
	var notes []*gitlab.Note
	threads := map[int64]string{}
	for _, d := range discussions {
		for _, n := range d.Notes {
			if notes = append(notes, n); d.Notes[0].Position != nil {
				threads[n.ID] = d.ID
			}
		}
	}
	slices.SortFunc(notes, func(a, b *gitlab.Note) int { return cmp.Compare(a.ID, b.ID) })
	for _, n := range notes {
		if c, ok := toComment(n); ok {
			c.Thread = threads[n.ID]
			comments = append(comments, c)
		}
	}
	return comments, err
}

// toComment leaves out GitLab's own notes. It also leaves out internal ones, which the agent might repeat in public.
func toComment(n *gitlab.Note) (forge.Comment, bool) {
	position := deref(n.Position)
	return forge.Comment{
		ID:       fmt.Sprint("c", n.ID),
		Author:   forge.User{Login: n.Author.Username, ID: n.Author.ID},
		Body:     n.Body,
		At:       deref(n.CreatedAt),
		Path:     position.NewPath,
		Line:     int(cmp.Or(position.NewLine, position.OldLine)),
		Resolved: n.Resolved,
	}, !n.System && !n.Internal
}

// Comment implements [forge.Forge].
func (f *Forge) Comment(ctx context.Context, on forge.Thread, body string) error {
	if on.Pull {
		options := &gitlab.CreateMergeRequestNoteOptions{Body: &body}
		_, _, err := f.api.Notes.CreateMergeRequestNote(f.project, int64(on.Number), options, gitlab.WithContext(ctx))
		return err
	}
	options := &gitlab.CreateIssueNoteOptions{Body: &body}
	_, _, err := f.api.Notes.CreateIssueNote(f.project, int64(on.Number), options, gitlab.WithContext(ctx))
	return err
}
