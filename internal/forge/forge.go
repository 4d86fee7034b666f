// Package forge is what Pawl needs of GitHub, GitLab and Gitea, in terms common to them.
package forge

import (
	"context"
	"net/http"
	"slices"
	"time"

	"pawl/internal/run"
)

// Forge is one repository on a forge.
type Forge interface {
	Reader
	Writer
}

// Reader reads from a forge. A list is either complete or an error.
type Reader interface {
	// Me returns the login of the token's account.
	Me(ctx context.Context) (string, error)
	// CanWrite reports whether a user may push.
	CanWrite(ctx context.Context, user User) (bool, error)

	// Issues lists issues, without pull requests, in any order.
	Issues(ctx context.Context, filter Filter) ([]Issue, error)
	Issue(ctx context.Context, number int) (Issue, error)
	// History returns who added a label to an issue, and who edited the issue. On a forge where only the author and
	// users who can push may edit an issue, the edits are left out if authorWrites is true.
	History(ctx context.Context, issue Issue, label string, authorWrites bool) (History, error)
	// Comments lists the comments of a thread, oldest first.
	Comments(ctx context.Context, on Thread) ([]Comment, error)

	OpenPulls(ctx context.Context) ([]Pull, error)
	// ClosedPulls lists an author's closed and merged pull requests, with their numbers and their bodies.
	ClosedPulls(ctx context.Context, author string) ([]Issue, error)
	Pull(ctx context.Context, number int) (Pull, error)
	// Reviews lists the reviews that are neither dismissed nor among the comments.
	// Each review comes after its own comments on the code.
	Reviews(ctx context.Context, number int) ([]Comment, error)
	// Checks lists CI's results for a pull request's head or, if it has no number, for that commit alone.
	Checks(ctx context.Context, pull Pull) (Checks, error)
}

// Writer writes to a forge. No write is ever sent twice.
type Writer interface {
	// CreateIssue uses the issue's title and body.
	CreateIssue(ctx context.Context, issue Issue) (Issue, error)
	// EditIssue sets the issue's title and body, and whether it is open.
	EditIssue(ctx context.Context, issue Issue) error
	Comment(ctx context.Context, on Thread, body string) error
	// CreatePull uses the pull request's title, body, branches and draft status.
	CreatePull(ctx context.Context, pull Pull) (Pull, error)
	// EditPull sets the pull request's title and body, and whether it is open. It can end a draft, but not start one.
	EditPull(ctx context.Context, pull Pull) error
	// Merge merges a pull request if its head is still the given one. It never overrides a protection rule.
	Merge(ctx context.Context, pull Pull) error
}

// Endpoint is what an adapter is made from.
type Endpoint struct {
	// URL is that of the forge's front page, and Project the repository's path under it.
	URL, Project, Token string
	// Client must be one of [NewClient], whose errors the adapters know.
	Client *http.Client
}

// User is an account. The zero User is one that is not known.
type User struct {
	Login string
	ID    int64
}

// Filter picks the open issues with a label, or else all of an author's.
type Filter struct{ Label, Author string }

// Issue is an issue, or what a pull request has in common with one.
type Issue struct {
	Number           int
	URL, Title, Body string
	Author           User
	Open             bool
	Created, Updated time.Time
}

// Pull is a pull request, or a merge request.
type Pull struct {
	Issue
	Branch, Target string
	// Head is its last commit, and Merge the one that it was merged as.
	Head, Merge   run.Commit
	Draft, Merged bool
	// Blocked means that a protection is not satisfied, where the forge would let an admin merge all the same. A list does not say.
	Blocked bool
}

// Thread is the conversation of an issue, or of a pull request.
type Thread struct {
	Number int  `json:"number"`
	Pull   bool `json:"pull,omitempty"`
}

// Comment is a comment, or a part of a review.
type Comment struct {
	// ID is unique among those of one thread.
	ID     string
	Author User
	Body   string
	At     time.Time
	// Path and Line place a comment on code.
	Path string
	Line int
	// Approves is set for a review that asks for nothing, and Objects for one that asks for changes.
	Approves, Objects bool
	// Resolved is set where the forge says that it is.
	Resolved bool
}

// Act is something that a user did.
type Act struct {
	By User
	At time.Time
}

// History is who has had a hand in an issue.
type History struct {
	// Labelled is the last time that the label was put on.
	Labelled Act
	// Edits are those of the title and the body. Where the forge does not tell, any update counts as one, by a user that is not known.
	Edits []Act
}

// State is what a check says.
type State string

// The states. Unknown is that of a commit without checks, and of a check that decides nothing.
const (
	Unknown State = ""
	Pending State = "pending"
	Green   State = "green"
	Red     State = "red"
)

// Check is one job of CI.
type Check struct {
	Name, Detail, URL string
	State             State
}

// Checks are all those of a commit.
type Checks []Check

// State is the worst of the checks' states. With no check it is not green.
func (checks Checks) State() State {
	for _, state := range []State{Red, Pending, Green} {
		if slices.ContainsFunc(checks, func(c Check) bool { return c.State == state }) {
			return state
		}
	}
	return Unknown
}
