package history

import (
	"context"
	"encoding/json"
	"fmt"

	"pawl/internal/ledger"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// pauseAfter is how many runs in a row may end in a violation, or in the same error, before the loop is paused.
	pauseAfter = 3
	streakMemo = "streak"
)

// CheckPause returns the error that skips a run of a paused loop. A pause that a refused API key caused is lifted
// when the key has changed, or when the user resumes a run.
func (l Loop) CheckPause(ctx context.Context, keyDigest string, resuming bool) error {
	pause, err := l.Ledger.PauseStore().Active(ctx, l.Owner())
	switch {
	case err != nil || pause == nil:
		return err
	case pause.RefusedKey != "" && (pause.RefusedKey != keyDigest || resuming):
		return l.Ledger.PauseStore().Clear(ctx, pause.RepoLoop)
	default:
		return run.SkipPaused.Errorf("%s. To continue, run `%s`", pause.Why,
			text.FirstLine(text.Program+" unpause "+pause.Loop, 100))
	}
}

// PauseForRefusedKey pauses the loop until its API key changes, and returns a note for the user.
func (l Loop) PauseForRefusedKey(ctx context.Context, id run.ID, keyDigest string) (note string, err error) {
	why := fmt.Sprintf("the loop is paused until its key changes, because the provider refused the key in run %s", id)
	note = "the loop is paused until its key changes, or until you run " + text.Command("unpause "+l.Spec.Loop)
	return note, l.Ledger.PauseStore().Set(ctx, ledger.Pause{RepoLoop: l.Owner(), RefusedKey: keyDigest, Why: why})
}

// streak counts the runs in a row that have ended badly for the same cause. It is stored as JSON.
type streak struct {
	Cause string `json:"cause"`
	Runs  int    `json:"runs"`
}

// after returns the streak after one more run has ended. The cause includes the declaration,
// so editing the loop starts the count again.
func (s streak) after(ended run.Ended, declaration string, resumed bool) streak {
	var cause string
	switch {
	case ended.Outcome == run.Violation:
		cause = text.Digest(declaration)
	case ended.Outcome == run.Errored && !ended.Until.IsZero():
		return s // An outage ends by itself, and a pause would outlast it.
	case ended.Outcome == run.Errored:
		cause = text.Digest(declaration, ended.String(), text.WithoutTimings(ended.Detail))
	case ended.Outcome == run.Interrupted, ended.Outcome == run.Skipped && ended.Ending != run.SkipNoWork:
		return s // The run says nothing about the loop's health.
	default:
		return streak{}
	}
	switch {
	case resumed:
		return s // One run counts only once.
	case cause == s.Cause:
		return streak{cause, s.Runs + 1}
	default:
		return streak{cause, 1}
	}
}

// RecordEnding updates the loop for how a run has ended. A violation resets the record with which the loop earns L3,
// and a streak of bad endings pauses the loop. If the loop was paused, RecordEnding returns a note for the user.
func (l Loop) RecordEnding(ctx context.Context, r run.Run, ended run.Ended) (note string, err error) {
	if l.Spec.Kind != run.KindLoop {
		return "", nil
	}
	what := "the same " + ended.String()
	if ended.Outcome == run.Violation {
		what = "a violation"
		if err := readiness.ResetRecord(ctx, l.Ledger, l.Spec, "the violation of run "+string(r.ID)); err != nil {
			return "", err
		}
	}
	before, err := l.streak(ctx)
	if err != nil {
		return "", err
	}
	after := before.after(ended, l.Spec.ConfigDigest, r.Resumes > 0)
	if after == before {
		return "", nil
	}
	if after.Runs >= pauseAfter {
		why := fmt.Sprintf("the loop is paused because %d runs in a row ended in %s", pauseAfter, what)
		if err := l.Ledger.PauseStore().Set(ctx, ledger.Pause{RepoLoop: l.Owner(), Why: why}); err != nil {
			return "", err
		}
		after, note = streak{}, why+". To continue, run "+text.Command("unpause "+l.Spec.Loop)
	}
	data, err := json.Marshal(after)
	if err != nil {
		return "", err
	}
	return note, l.Ledger.SetMemo(ctx, l.Owner(), streakMemo, string(data))
}

func (l Loop) streak(ctx context.Context) (s streak, err error) {
	memo, err := l.Ledger.Memo(ctx, l.Owner(), streakMemo)
	if err != nil || memo == "" {
		return s, err
	}
	err = json.Unmarshal([]byte(memo), &s)
	return s, err
}
