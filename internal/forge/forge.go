// Package forge defines what Pawl needs from a code host, in terms that GitHub, GitLab and Gitea have in common.
// Each subpackage is the adapter for one of them.
package forge

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"pawl/internal/run"
)

// Forge is one repository on a forge.
type Forge interface {
	Reader
	Writer
}

// Reader reads from a forge. A method that returns a list fetches every page of it, or else returns an error.
type Reader interface {
	// Me returns the login of the token's account.
	Me(ctx context.Context) (string, error)
	// FilesURL returns the URL that, followed by a path and by "#L" and a number, shows a line of a commit.
	FilesURL(commit run.Commit) string
	// CanWrite reports whether a user may push, and is not known to be a bot.
	CanWrite(ctx context.Context, user User) (bool, error)

	// Issues lists issues, without pull requests, in any order.
	Issues(ctx context.Context, filter Filter) ([]Issue, error)
	// Issue returns one issue.
	Issue(ctx context.Context, number int) (Issue, error)
	// History returns who added a label to an issue, and who edited the issue. On a forge where only the author and
	// users who can push may edit an issue, edits of the body are left out if authorWrites is true.
	History(ctx context.Context, issue Issue, label string, authorWrites bool) (History, error)
	// Comments lists the comments of a thread, oldest first.
	Comments(ctx context.Context, on Thread) ([]Comment, error)
	// Attachments lists the files that were uploaded with a post. It never lists a file on another host.
	Attachments(ctx context.Context, post Post) ([]Attachment, error)
	// Download returns the content of an attachment, or [ErrTooLarge].
	Download(ctx context.Context, file Attachment) ([]byte, error)

	// OpenPulls lists all open pull requests.
	OpenPulls(ctx context.Context) ([]Pull, error)
	// ClosedPulls lists an author's closed and merged pull requests, with their numbers and their bodies.
	ClosedPulls(ctx context.Context, author string) ([]Issue, error)
	// Pull returns one pull request.
	Pull(ctx context.Context, number int) (Pull, error)
	// Reviews lists the reviews that are neither dismissed nor returned by Comments.
	// Each review comes after its own comments on the code.
	Reviews(ctx context.Context, number int) ([]Comment, error)
	// Checks lists the CI results for a pull request's head. If pull has no number, it lists those that a push of
	// pull.Head has started: a push to pull.Target, or to any branch if that is empty.
	Checks(ctx context.Context, pull Pull) (Checks, error)
	// FailedJobs lists the failed jobs of the forge's own CI behind those results.
	// It returns none if the token may not read them.
	FailedJobs(ctx context.Context, pull Pull) ([]Job, error)
	// JobLog opens the log of a job.
	JobLog(ctx context.Context, job Job) (io.ReadCloser, error)
	// MustBeCurrent reports whether a pull request that is behind its target cannot be merged for that reason.
	// The answer is not known while the forge is computing it, or reports another obstacle in its place.
	MustBeCurrent(ctx context.Context, pull Pull) (required, known bool, err error)
	// MergeState reports whether the forge would merge an open pull request now.
	MergeState(ctx context.Context, pull Pull) (MergeState, error)

	// Fork says where the token's account pushes its branches.
	Fork(ctx context.Context) (Fork, error)
	// Obstacles lists the rights that the token lacks, and the rules that stand between a change and a branch.
	// An empty branch stands for the default branch. With an error, it returns what it has found so far.
	Obstacles(ctx context.Context, branch string) (Obstacles, error)
}

// Writer writes to a forge. A write that may have taken effect is never sent again.
type Writer interface {
	// CreateIssue uses the issue's title and body.
	CreateIssue(ctx context.Context, issue Issue) (Issue, error)
	// EditIssue sets the issue's title and body, and whether it is open.
	EditIssue(ctx context.Context, issue Issue) error
	// Comment adds a comment to a thread.
	Comment(ctx context.Context, on Thread, body string) error
	// Reply adds a comment to the thread of a comment on the code of a pull request.
	Reply(ctx context.Context, number int, to Comment, body string) error
	// Rerun runs a failed job again, together with the other failed jobs of its [Job.Batch].
	Rerun(ctx context.Context, job Job) error
	// CreateFork starts making a fork for the token's account.
	CreateFork(ctx context.Context) error
	// CreatePull uses the pull request's title, body, fork, branches and draft status.
	CreatePull(ctx context.Context, pull Pull) (Pull, error)
	// EditPull sets the pull request's title and body, and whether it is open. It can end a draft, but not start one.
	EditPull(ctx context.Context, pull Pull) error
	// Retarget sets the branch that an open pull request is to be merged into.
	Retarget(ctx context.Context, number int, target string) error
	// RequestReview asks a user, or a team that is written ORG/TEAM, to review a pull request.
	RequestReview(ctx context.Context, number int, reviewer string) error
	// Assign adds a user to the assignees of a pull request.
	Assign(ctx context.Context, number int, login string) error
	// AddLabel adds a label to a pull request, and creates the label if the repository does not have it.
	AddLabel(ctx context.Context, number int, label string) error
	// Merge merges a pull request if its head is still the given one. It never overrides a protection rule.
	// If the target has a merge queue, Merge adds the pull request to that, and returns [ErrQueued].
	Merge(ctx context.Context, pull Pull) error
}

// Endpoint tells an adapter how to reach a repository.
type Endpoint struct {
	// URL is the forge's front page.
	URL string
	// Project is the repository's path below URL.
	Project string
	Token   string
	// Renew, if set, returns the current token in place of Token. Only GitHub has tokens that need it.
	Renew func(context.Context) (string, error)
	// Client must come from [NewClient], because the adapters rely on its errors.
	Client *http.Client
}

// CurrentToken returns the token for the next request.
func (e Endpoint) CurrentToken(ctx context.Context) (string, error) {
	if e.Renew != nil {
		return e.Renew(ctx)
	}
	return e.Token, nil
}

// User is an account on a forge. The zero User is an unknown account.
type User struct {
	Login string
	ID    int64
}

// Filter selects the open issues that have Label. If Label is empty, it selects all issues by Author.
type Filter struct{ Label, Author string }

// Issue is an issue, or the part of a pull request that issues have too.
type Issue struct {
	Number           int
	URL, Title, Body string
	Author           User
	Open             bool
	Created, Updated time.Time
	// Labels and Assignees are set only by [Reader.Issues] and [Reader.Issue]. Assignees holds logins.
	Labels, Assignees []string
	// IsPull is set if [Reader.Issue] was given the number of a pull request.
	IsPull bool
	// Confidential means that not everyone who can read the repository can read the issue.
	Confidential bool
}

// HasLabel reports whether the issue has a label, in any letter case.
func (i Issue) HasLabel(label string) bool {
	return slices.ContainsFunc(i.Labels, func(own string) bool { return strings.EqualFold(own, label) })
}

// Pull is a pull request, which GitLab calls a merge request.
type Pull struct {
	Issue
	// Branch contains the change.
	Branch string
	// Fork is the project that has Branch, if that is not the repository itself. Only [Writer.CreatePull] uses it.
	Fork string
	// Target is the branch to merge into.
	Target string
	// Head is the last commit of Branch.
	Head run.Commit
	// Merge is the commit that merging created.
	Merge  run.Commit
	Draft  bool
	Merged bool
	// MergedAt is the time of the merge.
	MergedAt time.Time
	// Comments counts the comments, on a forge that reports that. It is set by [Reader.OpenPulls].
	Comments int
}

// Thread is the conversation on an issue or a pull request.
type Thread struct {
	Number int  `json:"number"`
	Pull   bool `json:"pull,omitempty"`
}

// Comment is a comment, or a part of a review.
type Comment struct {
	// ID is unique within the thread.
	ID     string
	Author User
	Body   string
	At     time.Time
	// Path is the file that a comment on code refers to.
	Path string
	// Line is the line that a comment on code refers to.
	Line int
	// Thread is the same for all comments in one conversation about code, and is empty for any other comment.
	Thread string
	// Approves is set for a review that approves the change.
	Approves bool
	// RequestsChanges is set for a review that requests changes.
	RequestsChanges bool
	// Resolved is set if the forge reports the comment as resolved.
	Resolved bool
}

// Action records who did something, and when.
type Action struct {
	By User
	At time.Time
}

// History records who labelled and edited an issue.
type History struct {
	// Labelled is the last time that the label was added.
	Labelled Action
	// Edits are the edits of the title and the body. If the forge does not report edits, any update of the issue
	// counts as an edit by an unknown user.
	Edits []Action
}

// State is the result of a check.
type State string

// The states of a check.
const (
	// Unknown is the state of a commit without checks, and of a check that is neutral or was skipped.
	Unknown State = ""
	Pending State = "pending"
	Green   State = "green"
	Red     State = "red"
)

// Check is one CI job.
type Check struct {
	Name, Detail, URL string
	State             State
}

// Job is a job of the forge's own CI.
type Job struct {
	ID   int64
	Name string
	// LogPath is where the log is, below the forge's URL, on a forge that has several routes to logs.
	LogPath string
	// Check is a part of the name of the [Check] that has the job's result.
	Check string
	// IsRerun means that the job has failed before on the same commit.
	IsRerun bool
	// Batch identifies the job's workflow run, on a forge that runs the failed jobs of that again all at once.
	Batch int64
	// BatchIsRunning means that other jobs of the batch have not ended, so it cannot be run again yet.
	BatchIsRunning bool
}

// Checks are all the checks of one commit.
type Checks []Check

// State returns the worst state of any check, or Unknown if there are no checks.
func (checks Checks) State() State {
	for _, state := range []State{Red, Pending, Green} {
		if slices.ContainsFunc(checks, func(c Check) bool { return c.State == state }) {
			return state
		}
	}
	return Unknown
}
