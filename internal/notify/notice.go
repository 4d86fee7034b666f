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

// These memo names are stored in the ledger.
const (
	// greenBaseMemo contains the ID of the loop's last run whose base was not red.
	greenBaseMemo = "told of base-red"
	// levelMemo contains the level of the loop's last run that did any work.
	levelMemo = "told of level"
)

// noticeKey identifies a notice. Keys are stored, so changing a key's parts would send old notices again.
func noticeKey(parts ...string) string { return text.Digest(parts...)[:20] }

// newNotice returns a notice about a loop or a goal. Notices with the same owner, kind and occasion are sent only
// once. The title continues a sentence that starts with the loop's name.
func newNotice(owner ledger.RepoLoop, kind run.NoticeKind, occasion, title, body string) run.Notice {
	return run.Notice{
		Key:   noticeKey(owner.Repo, owner.Loop, string(kind), occasion),
		Kind:  kind,
		Repo:  owner.Repo,
		Loop:  owner.Loop,
		Title: fmt.Sprintf("%s: %s %s", path.Base(owner.Repo), cmp.Or(owner.Loop, "a goal"), title),
		Text:  body,
	}
}

// MissedSlots returns the notice for slots that passed while no scheduler was running.
func MissedSlots(owner ledger.RepoLoop, slot run.Slot) run.Notice {
	const layout = "2006-01-02 15:04 MST"
	body := fmt.Sprintf("They were from %s to %s. One run makes up for them.",
		slot.Since.Format(layout), slot.At.Format(layout))
	return newNotice(owner, run.NoticeMissed, slot.At.UTC().String(), "missed "+text.Count(slot.Count, "slot"), body)
}

// BrokenLoop returns the notice for a loop that cannot run. last is the loop's last run, so the same cause is reported
// again if the loop has run in between.
func BrokenLoop(owner ledger.RepoLoop, cause string, last run.ID) run.Notice {
	n := newNotice(owner, run.NoticeBroken, cause+string(last), "cannot run", cause)
	if owner.Loop == "" {
		n.Title = path.Base(owner.Repo) + ": its loops cannot be read"
	}
	return n
}

// BrokenFleet returns the notice for a problem with a fleet's workers, which began at some time.
func BrokenFleet(title, cause string, since time.Time) run.Notice {
	return run.Notice{Key: noticeKey(title, since.UTC().String()), Kind: run.NoticeBroken, Title: title, Text: cause}
}

// AfterRun queues the notices for a run that has ended: about its outcome, a new level, new vulnerabilities, and
// caps that are nearly spent.
func (n Notifier) AfterRun(ctx context.Context, r run.Run, spec run.Spec) error {
	if len(n.Webhooks) == 0 {
		return nil
	}
	owner := ledger.RepoLoop{Repo: r.Repo, Loop: r.Loop}
	baseErr := n.recordGreenBase(ctx, owner, r)
	ending, endingErr := n.endingNotices(ctx, owner, r)
	level, levelErr := n.levelNotices(ctx, owner, r, spec)
	caps, capsErr := n.capNotices(ctx, owner, spec.Caps)
	alertErr := n.announceAlerts(ctx, owner, r, spec.Notify)
	notices := slices.Concat(ending, level, caps)
	for i := range notices {
		notices[i].Run = r.ID
	}
	return errors.Join(baseErr, endingErr, levelErr, capsErr, alertErr, n.Enqueue(ctx, spec.Notify, notices...))
}

// recordGreenBase remembers a run that got past its base, so that the next red base is reported as new.
func (n Notifier) recordGreenBase(ctx context.Context, owner ledger.RepoLoop, r run.Run) error {
	if r.Loop == "" || r.Outcome == run.Skipped || r.Outcome == run.Interrupted || r.Outcome == run.Errored {
		return nil
	}
	return n.Ledger.SetMemo(ctx, owner, greenBaseMemo, string(r.ID))
}

// endingNotices returns the notice about how a run ended, if the user needs one.
func (n Notifier) endingNotices(ctx context.Context, owner ledger.RepoLoop, r run.Run) ([]run.Notice, error) {
	notice := func(kind run.NoticeKind, occasion string) []run.Notice {
		show := text.Program + " show " + string(r.ID)
		lines := slices.Concat([]string{r.Detail, r.Question}, r.Notes, []string{r.URL, show})
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
		return []run.Notice{newNotice(owner, kind, occasion, "is "+r.Ending.String(), strings.Join(lines, "\n"))}
	}
	thisEnding := fmt.Sprint(r.ID, r.Resumes)
	switch {
	case !r.ResumeAt.IsZero():
		// Every run ends the same way until the cap or quota resets, so all of them share one notice.
		day, _ := run.PerDay.Bounds(r.ResumeAt)
		kind := run.NoticeFailure
		if r.Outcome == run.Waiting {
			kind = run.NoticeWaiting
		}
		return notice(kind, r.Ending.String()+day.String()), nil
	case r.Outcome == run.Failed, r.Outcome == run.Halted, r.Outcome == run.Errored:
		return notice(run.NoticeFailure, thisEnding), nil
	case r.Outcome == run.Violation:
		return notice(run.NoticeViolation, thisEnding), nil
	case r.Outcome == run.Waiting:
		return notice(run.NoticeWaiting, thisEnding), nil
	case r.Ending == run.SkipBaseRed:
		lastGreen, err := n.Ledger.Memo(ctx, owner, greenBaseMemo)
		return notice(run.NoticeBaseRed, lastGreen), err
	case r.Ending == run.SkipParked && r.Handoff == nil:
		last, err := n.Ledger.LastScan(ctx, owner)
		if last.Outcome == run.Waiting || last.Outcome == run.Done {
			return nil, err // The work is waiting for the user, who already knows about it.
		}
		return notice(run.NoticeParked, string(last.ID)), err
	default:
		return nil, nil
	}
}

// levelNotices returns a notice if the loop's level has changed. It ignores a run that stopped before doing any work,
// because that run's level may not have been decided.
func (n Notifier) levelNotices(
	ctx context.Context, owner ledger.RepoLoop, r run.Run, spec run.Spec,
) ([]run.Notice, error) {
	if r.Loop == "" || r.Outcome != run.Done && r.Steps == 0 || spec.Assigned != nil && spec.Assigned.OnlyReports {
		return nil, nil
	}
	previous, err := n.Ledger.Memo(ctx, owner, levelMemo)
	if err != nil || previous == string(r.Level) {
		return nil, err
	}
	if err := n.Ledger.SetMemo(ctx, owner, levelMemo, string(r.Level)); err != nil || previous == "" {
		return nil, err
	}
	title := fmt.Sprintf("went from %s to %s", previous, r.Level)
	body := strings.Join(append(slices.Clip(r.Notes), text.Program+" list"), "\n")
	return []run.Notice{newNotice(owner, run.NoticeLevel, string(r.ID), title, body)}, nil
}

// capNotices returns a notice for each daily, weekly or monthly cap that is at least 80% spent.
func (n Notifier) capNotices(ctx context.Context, owner ledger.RepoLoop, caps []run.Cap) ([]run.Notice, error) {
	var notices []run.Notice
	for _, c := range caps {
		if c.Period == run.PerRun || c.Amount == 0 {
			continue
		}
		spent, err := n.Ledger.Stats().Spent(ctx, owner, c.Scope, c.Period)
		if err != nil {
			return notices, err
		}
		if spent >= c.Amount/5*4 {
			notices = append(notices, capNotice(owner, c, spent, time.Now()))
		}
	}
	return notices, nil
}

func capNotice(owner ledger.RepoLoop, c run.Cap, spent run.Money, now time.Time) run.Notice {
	start, end := c.Period.Bounds(now)
	title := fmt.Sprintf("is at %d%% of a cap", int(100*float64(spent)/float64(c.Amount)))
	body := fmt.Sprintf("%s is spent of %s. The cap resets on %s (UTC).", spent, c, end.Format(time.DateOnly))
	notice := newNotice(owner, run.NoticeBudget, "", title, body)
	// The key depends on who owns the cap, so that loops that share a cap also share its notice.
	var capOwner string
	switch c.Scope {
	case run.ScopeRepo:
		capOwner = owner.Repo
	case run.ScopeLoop:
		capOwner = owner.Repo + "\n" + owner.Loop
	default:
	}
	notice.Key = noticeKey(capOwner, c.String(), start.String())
	return notice
}
