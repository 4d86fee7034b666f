// Package bench defines the tasks of a benchmark, and stores them. A task is a past fix of the repository, with the
// tests that came with it.
//
// The packages below this one do the rest. Package mining finds tasks, trials gives them to agents, hidden runs the
// tests that the agents do not see, and report compares the results.
package bench

import (
	"context"
	"fmt"
	"time"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Origin says where a task comes from.
type Origin string

// The origins.
const (
	// Mined is a commit, or a merged pull request, of the repository's history.
	Mined Origin = "mined"
	// Imported is an instance from a file in SWE-bench's format.
	Imported Origin = "imported"
	// Seeded is a fault that Pawl has put into a commit, and that the commit's own tests notice.
	Seeded Origin = "seeded"
)

// Task is a piece of work whose solution is known. It is stored and printed, so its JSON names must not change.
type Task struct {
	ID string `json:"id"`
	// Commit is the solution, together with the hidden tests. Base is what an agent starts from.
	Commit run.Commit `json:"commit"`
	Base   run.Commit `json:"base"`
	// Text is all that the agent is told.
	Text string `json:"task"`
	// FailToPass are the tests that a change must turn green, and PassToPass those that must stay green. Both are
	// sorted. A gate whose tests are not known one by one counts as one test.
	FailToPass []string `json:"fail_to_pass"`
	PassToPass []string `json:"pass_to_pass"`

	Origin Origin `json:"origin"`
	// Date is when the solution was made. It is zero for a seeded fault, and if it is not known.
	Date time.Time `json:"date,omitzero"`
	// Issue is the URL of the issue that the text comes from, if any.
	Issue string `json:"issue,omitempty"`
	// Gates names the gates that the solution passes.
	Gates []string `json:"gates"`
	// AllowRed means that some tests fail even with the solution.
	AllowRed bool `json:"allow_red,omitempty"`
	// EditTests means that the solution passes only with its own edits to the base's tests.
	EditTests bool `json:"edit_tests,omitempty"`
	// Patches lead from Base to Commit for an imported task, and from Commit to the files of Base for a seeded one.
	Patches []string `json:"patches,omitempty"`
}

// Title returns the start of the task's text.
func (t Task) Title() string { return text.FirstLine(t.Text, 72) }

// Restore makes sure that a store has the task's two commits. It returns the task with their IDs.
func (t Task) Restore(ctx context.Context, repo *git.Repo, store *git.Store) (_ Task, err error) {
	inRepo := t.Commit
	if t.Origin == Imported {
		inRepo = t.Base
	}
	if err := store.Import(ctx, repo, inRepo); err != nil {
		return t, fmt.Errorf("the commit %s is not in the repository: %w", inRepo.Short(), err)
	}
	switch t.Origin {
	case Imported:
		t.Commit, err = store.Apply(ctx, t.Base, t.Patches...)
	case Seeded:
		// The history of the fault would show its fix.
		if t.Base, err = store.Apply(ctx, t.Commit, t.Patches...); err == nil {
			t.Base, err = store.WithoutHistory(ctx, t.Base)
		}
	case Mined:
	}
	return t, err
}

// Reason says why a change is not a task. The values are stored and printed.
type Reason string

// The reasons, in the order in which they are checked.
const (
	OtherRepository Reason = "other-repository"
	BadPatch        Reason = "bad-patch"
	Revert          Reason = "revert"
	NoSource        Reason = "no-source"
	NoTests         Reason = "no-tests"
	ChangesManifest Reason = "changes-manifest"
	TooLarge        Reason = "too-large"
	TextTooShort    Reason = "text-too-short"
	Duplicate       Reason = "duplicate"
	UnnamedName     Reason = "unnamed-name"
	SetupFails      Reason = "setup-fails"
	TestsFail       Reason = "tests-fail"
	NothingFails    Reason = "nothing-fails"
	BreaksTests     Reason = "breaks-tests"
	Flaky           Reason = "flaky"
	AnswerInstalled Reason = "answer-installed"
)

// RejectedError says why a change is not a task, or why a task can no longer be used.
type RejectedError struct {
	Reason Reason
	Detail string
}

// Reject returns a [*RejectedError].
func Reject(reason Reason, format string, args ...any) error {
	return &RejectedError{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

func (e *RejectedError) Error() string { return e.Detail }
