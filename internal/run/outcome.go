package run

import (
	"errors"
	"fmt"
	"time"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes.
const (
	Running     Outcome = "running"
	Done        Outcome = "done"
	Skipped     Outcome = "skipped"
	Failed      Outcome = "failed"
	Halted      Outcome = "halted"
	Violation   Outcome = "violation"
	Waiting     Outcome = "waiting"
	Errored     Outcome = "error"
	Interrupted Outcome = "interrupted"
)

// Outcomes lists all outcomes, starting with those of unfinished runs.
func Outcomes() []Outcome {
	return []Outcome{Running, Waiting, Done, Failed, Halted, Violation, Errored, Interrupted, Skipped}
}

// Reason says why a run had its outcome.
type Reason string

// An Ending is an outcome with its reason. Only the pairs below exist.
type Ending struct {
	Outcome Outcome `json:"outcome"`
	Reason  Reason  `json:"reason"`
}

// Every way in which a run can end.
var (
	Success = Ending{Done, ""}

	SkipNoWork    = Ending{Skipped, "no-work"}
	SkipUnchanged = Ending{Skipped, "unchanged"}
	SkipParked    = Ending{Skipped, "parked"}
	SkipPaused    = Ending{Skipped, "paused"}
	SkipBusy      = Ending{Skipped, "busy"}
	SkipBaseRed   = Ending{Skipped, "base-red"}
	SkipDryRun    = Ending{Skipped, "dry-run"}

	FailGate     = Ending{Failed, "gate"}
	FailEval     = Ending{Failed, "eval"}
	FailUnproven = Ending{Failed, "unproven"}
	FailRefusal  = Ending{Failed, "refusal"}
	FailNoChange = Ending{Failed, "no-change"}
	FailChildren = Ending{Failed, "children"}

	HaltBudget    = Ending{Halted, "budget"}
	HaltSteps     = Ending{Halted, "steps"}
	HaltTokens    = Ending{Halted, "tokens"}
	HaltTime      = Ending{Halted, "time"}
	HaltStuck     = Ending{Halted, "stuck"}
	HaltTruncated = Ending{Halted, "truncated"}

	ViolateReadOnly  = Ending{Violation, "read-only"}
	ViolateProtected = Ending{Violation, "protected"}
	ViolatePaths     = Ending{Violation, "paths"}
	ViolateSecret    = Ending{Violation, "secret"}

	WaitQuestion     = Ending{Waiting, "question"}
	WaitApproval     = Ending{Waiting, "approval"}
	WaitQuota        = Ending{Waiting, "quota"}
	WaitTestsChanged = Ending{Waiting, "tests-changed"}
	WaitUnproven     = Ending{Waiting, "unproven"}
	WaitFeatures     = Ending{Waiting, "features"}

	ErrorScan     = Ending{Errored, "scan"}
	ErrorSetup    = Ending{Errored, "setup"}
	ErrorSandbox  = Ending{Errored, "sandbox"}
	ErrorForge    = Ending{Errored, "forge"}
	ErrorProvider = Ending{Errored, "provider"}

	Interruption = Ending{Interrupted, ""}
)

func (e Ending) String() string {
	if e.Reason == "" {
		return string(e.Outcome)
	}
	return fmt.Sprintf("%s (%s)", e.Outcome, e.Reason)
}

// IsFailure reports whether the run ended without reaching its goal, and is not waiting for anything.
func (e Ending) IsFailure() bool {
	return e.Outcome == Failed || e.Outcome == Halted || e.Outcome == Violation || e.Outcome == Errored
}

// AwaitsReview reports whether the run has a finished change, which the user must approve or reject.
func (e Ending) AwaitsReview() bool { return e == WaitTestsChanged || e == WaitUnproven }

// AtLimit reports whether the agent was halted because it ran out of money, steps, tokens or time.
func (e Ending) AtLimit() bool {
	return e == HaltBudget || e == HaltSteps || e == HaltTokens || e == HaltTime
}

// CutShortNotice returns a warning for the reviewer of a change whose agent reached a limit before it had finished.
func CutShortNotice(limit Reason) string {
	return fmt.Sprintf("The agent was cut short (%s). Its change turns a failing gate green and passes the others, "+
		"but the rest of the task may be missing.", limit)
}

// ErrStopped is the cause of an interruption that the user asked for.
var ErrStopped = errors.New("you stopped it")

// Errorf returns an error that ends the run this way. The message is for the user, so it should give the cause and, if
// there is one, the fix.
func (e Ending) Errorf(format string, args ...any) error {
	return &StopError{Ending: e, Cause: fmt.Errorf(format, args...)}
}

// StopError is an error that ends a run in a particular way. Its optional fields are copied to the [Ended] event,
// where they are described.
type StopError struct {
	Ending         Ending
	Cause          error
	Until          time.Time
	SameAs         ID
	Handoff        *Handoff
	Question       string
	QuestionKind   QuestionKind
	PendingChanges Commit
	AtParentCap    bool
}

func (s *StopError) Error() string { return s.Cause.Error() }

func (s *StopError) Unwrap() error { return s.Cause }

// EndOf returns how an error ends a run. A nil error means that the run is done. An error that is not a [StopError]
// comes from this machine, such as from git or the disk, and counts as a setup error.
func EndOf(err error) Ended {
	if err == nil {
		return Ended{Ending: Success}
	}
	stop, ok := errors.AsType[*StopError](err)
	if !ok {
		return Ended{Ending: ErrorSetup, Detail: err.Error()}
	}
	return Ended{
		Ending:         stop.Ending,
		Detail:         err.Error(),
		Until:          stop.Until,
		SameAs:         stop.SameAs,
		Handoff:        stop.Handoff,
		Question:       stop.Question,
		QuestionKind:   stop.QuestionKind,
		PendingChanges: stop.PendingChanges,
		AtParentCap:    stop.AtParentCap,
	}
}

// IsOutage reports whether the run ended because its provider could not be reached, and is worth resuming later.
func (e Ended) IsOutage() bool { return e.Ending == ErrorProvider && !e.Until.IsZero() }

// Err returns the error that ends a run this way. It returns nil for a run that is done or has not ended.
func (e Ended) Err() error {
	if e.Outcome == "" || e.Outcome == Done {
		return nil
	}
	return &StopError{
		Ending:         e.Ending,
		Cause:          errors.New(e.Detail),
		Until:          e.Until,
		Question:       e.Question,
		QuestionKind:   e.QuestionKind,
		PendingChanges: e.PendingChanges,
		AtParentCap:    e.AtParentCap,
	}
}

// QuestionKind says what a waiting run is asking about. It is empty if the agent itself asked the question.
type QuestionKind string

// QuestionTasks means that a plan cannot continue without the user.
const QuestionTasks QuestionKind = "tasks"
