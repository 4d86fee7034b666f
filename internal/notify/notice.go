package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

func about(owner ledger.Owner, kind run.NoticeKind, key, title, words string) run.Notice {
	return run.Notice{
		Key: text.Digest(owner.Repo, owner.Loop, string(kind), key)[:20], Kind: kind, Repo: owner.Repo, Loop: owner.Loop,
		Title: fmt.Sprintf("%s: %s %s", path.Base(owner.Repo), cmp.Or(owner.Loop, "a goal"), title), Text: words,
	}
}

// Missed is the notice of slots that passed while nothing served their loop.
func Missed(owner ledger.Owner, slot run.Slot) run.Notice {
	const layout = "2006-01-02 15:04 MST"
	return about(owner, run.NoticeMissed, slot.At.UTC().String(), "missed "+text.Count(slot.Count, "slot"),
		fmt.Sprintf("They were from %s to %s. One run makes up for them.", slot.Since.Format(layout), slot.At.Format(layout)))
}

// Broken is the notice of a loop that cannot run, for a cause. If it has run since, the same cause is news again.
func Broken(owner ledger.Owner, cause string, last run.ID) run.Notice {
	n := about(owner, run.NoticeBroken, cause+string(last), "cannot run", cause)
	if owner.Loop == "" {
		n.Title = path.Base(owner.Repo) + ": its loops cannot be read"
	}
	return n
}

// AfterRun tells what follows from a run that has ended.
func (n Notifier) AfterRun(ctx context.Context, r run.Run, spec run.Spec) error {
	if len(n.Webhooks) == 0 {
		return nil
	}
	owner := ledger.Owner{Repo: r.Repo, Loop: r.Loop}
	ending, endingErr := n.ofEnding(ctx, owner, r)
	level, levelErr := n.ofLevel(ctx, owner, r)
	caps, capsErr := n.ofCaps(ctx, owner, spec.Caps)
	notices := slices.Concat(ending, level, caps)
	for i := range notices {
		notices[i].Run = r.ID
	}
	return errors.Join(endingErr, levelErr, capsErr, n.Tell(ctx, spec.Notify, notices...))
}

func (n Notifier) ofEnding(ctx context.Context, owner ledger.Owner, r run.Run) ([]run.Notice, error) {
	const redMemo = "told of base-red"
	kind, key := run.NoticeFailure, fmt.Sprint(r.ID, r.Resumes)
	var err error
	if r.Outcome != run.Skipped && r.Outcome != run.Interrupted && r.Outcome != run.Errored && r.Loop != "" {
		err = n.Ledger.SetMemo(ctx, owner, redMemo, string(r.ID)) // Its base was not red, so the next that is will be the first.
	}
	switch {
	case !r.ResumeAt.IsZero():
		// Until a cap or a quota is back, every run ends so.
		day, _ := run.PerDay.Bounds(r.ResumeAt)
		if key = r.Ending.String() + day.String(); r.Outcome == run.Waiting {
			kind = run.NoticeWaiting
		}
	case r.Outcome == run.Failed, r.Outcome == run.Halted, r.Outcome == run.Errored:
	case r.Outcome == run.Violation:
		kind = run.NoticeViolation
	case r.Outcome == run.Waiting:
		kind = run.NoticeWaiting
	case r.Ending == run.SkipBaseRed:
		kind = run.NoticeBaseRed
		key, err = n.Ledger.Memo(ctx, owner, redMemo)
	case r.Ending == run.SkipParked && r.Handoff == nil:
		var last run.Run
		if last, err = n.Ledger.Last(ctx, owner); last.Outcome == run.Waiting || last.Outcome == run.Done {
			return nil, err // It waits for a person, who has been told.
		}
		kind, key = run.NoticeParked, string(last.ID)
	default:
		return nil, err
	}
	words := slices.Concat([]string{r.Detail, r.Question}, r.Notes, []string{r.URL, "pawl show " + string(r.ID)})
	return []run.Notice{about(owner, kind, key, "is "+r.Ending.String(), strings.Join(slices.DeleteFunc(words, func(s string) bool { return s == "" }), "\n"))}, err
}

// ofLevel returns the notice of a loop's new level. It goes by runs that have worked: the level of any other may not have been settled.
func (n Notifier) ofLevel(ctx context.Context, owner ledger.Owner, r run.Run) ([]run.Notice, error) {
	const memo = "told of level"
	if r.Loop == "" || r.Outcome != run.Done && r.Steps == 0 {
		return nil, nil
	}
	was, err := n.Ledger.Memo(ctx, owner, memo)
	if err != nil || was == string(r.Level) {
		return nil, err
	} else if err := n.Ledger.SetMemo(ctx, owner, memo, string(r.Level)); err != nil || was == "" {
		return nil, err
	}
	return []run.Notice{about(owner, run.NoticeLevel, string(r.ID), fmt.Sprintf("went from %s to %s", was, r.Level), strings.Join(append(slices.Clip(r.Notes), "pawl list"), "\n"))}, nil
}

func (n Notifier) ofCaps(ctx context.Context, owner ledger.Owner, caps []run.Cap) (notices []run.Notice, err error) {
	for _, c := range caps {
		if c.Period == run.PerRun || c.Amount == 0 {
			continue
		}
		spent, err := n.Ledger.Spent(ctx, owner, c.Scope, c.Period)
		if err != nil {
			return notices, err
		} else if spent < c.Amount/5*4 {
			continue
		}
		start, end := c.Period.Bounds(time.Now())
		notice := about(owner, run.NoticeBudget, "", fmt.Sprintf("is at %d%% of a cap", int(100*float64(spent)/float64(c.Amount))),
			fmt.Sprintf("%s is spent of %s. It is fresh again on %s (UTC).", spent, c, end.Format(time.DateOnly)))
		// A cap that loops share is told of once for all of them.
		whose := map[run.Scope]string{run.ScopeRepo: owner.Repo, run.ScopeLoop: owner.Repo + "\n" + owner.Loop}[c.Scope]
		notice.Key = text.Digest(whose, c.String(), start.String())[:20]
		notices = append(notices, notice)
	}
	return notices, nil
}
