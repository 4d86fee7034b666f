package tend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Runs is what an [Inspector] needs to know of earlier runs.
type Runs interface {
	// Run returns one of the owner's runs, if the ledger has it.
	Run(context.Context, run.ID) (r run.Run, known bool)
	// CheckUndelivered returns an error that hands off to the given run if that run has only its delivery left.
	CheckUndelivered(context.Context, run.ID) error
}

// Inspector finds what the open pull requests of one loop, or of a repository's goals, need.
type Inspector struct {
	Publisher *deliver.Publisher
	Runs      Runs
	// ReviewBots are heard like maintainers.
	ReviewBots []string
	// Force ignores what earlier inspections have found.
	Force bool
	// Polling means that the inspection is repeated every few minutes. It then asks for CI's results less often
	// the longer ago a pull request was pushed.
	Polling bool
	// Check, if set, returns an error if the follow-up may not be made. That may be a handoff, or one that skips a run.
	Check func(context.Context, Needs) error

	// targets caches the tip of each target, by its name.
	targets map[string]run.Base
}

// Idle is a pull request that gets no follow-up.
type Idle struct {
	Pull deliver.Pull
	// Why completes a sentence whose subject is the pull request. It is empty if the pull request needs nothing.
	Why string
}

// idleError says why a pull request gets no follow-up.
type idleError string

func (e idleError) Error() string { return string(e) }

const (
	errNothing       idleError = ""
	errPushedByOther idleError = "has commits by someone else, so Pawl leaves it alone"
	errNoAnswer      idleError = "is waiting for an answer"
	errStillRed      idleError = "has failing checks, which Pawl leaves to a maintainer"
	errNotMerged     idleError = "needs its target merged in, which Pawl has tried without success"
	errAtLimit       idleError = "has reached the limit of follow-ups, so a maintainer must do the rest"
	errOutOfMoney    idleError = "has spent its goal's cap, so a maintainer must do the rest"
)

// Inspect divides the open pull requests into those that need something and those that do not.
// If workID is not empty, it looks only at the pull request of that work item.
func (i *Inspector) Inspect(ctx context.Context, workID string) (needy []Needs, idle []Idle, err error) {
	open, err := i.Publisher.Tracker.Open(ctx)
	for _, pull := range open {
		if workID != "" && pull.WorkID != workID {
			continue
		}
		needs, err := i.inspect(ctx, pull)
		stop, isStop := errors.AsType[*run.StopError](err)
		why, isIdle := errors.AsType[idleError](err)
		switch {
		case err == nil:
			needy = append(needy, needs)
		case isStop && stop.Handoff != nil:
			needy = append(needy, Needs{Pull: pull, Handoff: stop})
		case isIdle:
			idle = append(idle, Idle{pull, string(why)})
		default:
			return nil, nil, deliver.WrapForgeError(err)
		}
	}
	return needy, idle, deliver.WrapForgeError(err)
}

// inspect returns what a pull request needs, or else an idleError or a handoff.
func (i *Inspector) inspect(ctx context.Context, pull deliver.Pull) (Needs, error) {
	n := Needs{Pull: pull}
	if pull.ChangedByUser() {
		return n, errPushedByOther
	}
	if err := i.Runs.CheckUndelivered(ctx, pull.Run); err != nil {
		return n, skipAsIdle(err)
	}
	memo, err := i.readMemo(ctx, pull)
	if err != nil {
		return n, err
	}
	if n.target, err = i.target(ctx, pull); err != nil {
		return n, err
	}
	seen := memo
	seen.Comments, seen.Target = i.commentsVersion(pull), n.targetVersion()
	var checks forge.Checks
	isDue := i.isTimeForChecks(pull, memo)
	if isDue || seen.Comments != memo.Comments || seen.Target != memo.Target && memo.IsRed {
		if checks, err = i.Publisher.Forge.Checks(ctx, pull.Remote); err != nil {
			return n, err
		}
		seen.setChecks(n, checks)
	}
	hasNews, hasMoved := seen.Comments != memo.Comments || seen.Checks != memo.Checks, seen.Target != memo.Target
	if hasNews || hasMoved || isDue && memo.MayBeOutdated {
		if n.merge, seen.MayBeOutdated, err = i.neededMerge(ctx, n); err != nil {
			return n, err
		}
	}

	err = idleError(memo.Why)
	if n.merge != nil || hasNews || hasMoved && memo.Why != "" {
		err = i.decide(ctx, &n, checks)
	}
	if why, isIdle := errors.AsType[idleError](err); isIdle {
		seen.Why = string(why)
		if err := i.writeMemo(ctx, pull, memo, seen); err != nil {
			return n, err
		}
	}
	// The rest is not remembered, because it can change while the pull request stays the same.
	if err == nil && n.causes() != nil {
		err = skipAsIdle(i.checkUnfinished(ctx, pull))
	}
	if err == nil && i.Check != nil {
		err = skipAsIdle(i.Check(ctx, n))
	}
	return n, err
}

// skipAsIdle converts an error that would skip a whole run into one that skips one pull request.
func skipAsIdle(err error) error {
	if stop, ok := errors.AsType[*run.StopError](err); ok && stop.Ending.Outcome == run.Skipped && stop.Handoff == nil {
		return idleError("is skipped: " + err.Error())
	}
	return err
}

func (i *Inspector) bots(pull deliver.Pull) []string {
	if pull.Loop == "" {
		return slices.Concat(i.ReviewBots, pull.ReviewBots) // A goal's own file may name more.
	}
	return i.ReviewBots
}

// decide reads the comments, and leaves in n only what has not been dealt with.
func (i *Inspector) decide(ctx context.Context, n *Needs, checks forge.Checks) (err error) {
	if n.comments, err = i.Publisher.Discussion.ReviewsAndComments(ctx, n.Pull.Number, i.bots(n.Pull)...); err != nil {
		return err
	}
	past, head := historyOf(n.comments), n.Pull.Remote.Head
	if past.isOutOfMoney() {
		return errOutOfMoney
	}
	if n.requests, err = i.openRequests(ctx, n.comments, past); err != nil {
		return err
	}
	if checks.State() == forge.Red && !past.hasTried(deliver.CauseCI, head) {
		if err := i.addFailures(ctx, n, checks); err != nil {
			return err
		}
	}
	idle := errNothing
	if checks.State() == forge.Red {
		idle = errStillRed
	}
	if n.merge != nil {
		failed, err := i.Publisher.Records.Memo(ctx, failedMergeMemo(n.Pull.URL))
		if err != nil {
			return err
		}
		if n.merge.NoRepair = past.isAtLimit(); past.hasTried(deliver.CauseBase, head) || failed == n.targetVersion() {
			n.merge, idle = nil, errNotMerged
		}
	}
	if n.needsAgent() && past.isAtLimit() {
		n.remarks = append(n.remarks, newRemark(deliver.CauseLimit, nil,
			"Pawl has reached its limit of follow-ups on this pull request. This is left for a maintainer:\n\n"+n.summary()))
		n.requests, n.failures, idle = nil, nil, errAtLimit
		if n.needsAgent() {
			n.merge = nil
		}
	}
	n.remarks = slices.DeleteFunc(n.remarks, past.hasRemark)
	if n.causes() == nil && len(n.remarks) == 0 {
		return idle
	}
	return nil
}

// openRequests returns the comments that no follow-up has answered. If Pawl's last comment is a question, it returns
// errNoAnswer until somebody has replied, and after that an error that hands the answer to the waiting run.
func (i *Inspector) openRequests(
	ctx context.Context, comments []deliver.TrustedComment, past history,
) (requests []deliver.TrustedComment, err error) {
	c := deliver.ReadConversation(comments)
	if c.Asker != "" {
		asker, known := i.Runs.Run(ctx, c.Asker)
		switch waiting := asker.Ending == run.WaitQuestion; {
		case c.Replies == nil && (waiting || !known):
			return nil, errNoAnswer
		case waiting:
			return nil, run.Handoff{Run: asker.ID, Answer: joinReplies(c.Replies)}.Err("its question has an answer")
		}
	}
	for _, comment := range slices.Concat(c.Unprompted, c.Replies) {
		if !comment.Approves && strings.TrimSpace(comment.Body) != "" && !past.hasAnswered(comment.ID) {
			requests = append(requests, comment)
		}
	}
	return requests, nil
}

func joinReplies(replies []deliver.TrustedComment) string {
	const maxAnswer = 30_000
	var bodies []string
	for _, reply := range replies {
		bodies = append(bodies, text.StripHidden(reply.Body))
	}
	if answer := strings.TrimSpace(strings.Join(bodies, "\n\n")); answer != "" {
		return text.TruncateMiddle(answer, maxAnswer)
	}
	return "The reply has no text."
}

// summary lists the needs in Markdown, for a maintainer.
func (n Needs) summary() string {
	var lines []string
	if n.merge != nil {
		lines = append(lines, "- "+text.CodeSpan(n.Pull.Remote.Target)+" must be merged in.")
	}
	if n.failures != nil {
		lines = append(lines, "- CI fails in "+codeList(namesOf(n.failures))+".")
	}
	if n.requests != nil {
		lines = append(lines, fmt.Sprintf("- %s without an answer.", text.Count(len(n.requests), "comment")))
	}
	return strings.Join(lines, "\n")
}

func codeList(names []string) string {
	spans := make([]string, len(names))
	for i, name := range names {
		spans[i] = text.CodeSpan(text.FirstLine(name, 120))
	}
	return text.List(spans)
}
