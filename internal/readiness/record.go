package readiness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// mergesForL3 is the number of pull requests in a row that must be merged unedited for L3.
	mergesForL3 = 10
	// recordMemo is the name under which the ledger keeps a loop's record.
	recordMemo = "record"
)

// Record is what a loop has earned. It is stored, so its JSON names never change.
type Record struct {
	// Terms is a digest of the prompt and the gates with which the record was earned.
	Terms string `json:"terms"`
	// Model describes the model or agent with which the record was earned.
	Model string `json:"model"`
	// Since is when the record began.
	Since time.Time `json:"since"`
	// Reset says why the record began again, if it did.
	Reset string `json:"reset,omitempty"`
	// Merged is how many of the loop's latest pull requests in a row were merged without edits. Open ones do not count.
	// It counts only those that the loop's own model made, and MergedBy counts those of each other worker.
	Merged   int            `json:"-"`
	MergedBy map[string]int `json:"-"`
	// Uncalibrated says what each of the loop's blocking evals still needs for L3.
	Uncalibrated []string `json:"-"`
}

func (r Record) describeMissingMerges() string {
	s := fmt.Sprintf("%d pull requests in a row merged without edits, but it has %d", mergesForL3, r.Merged)
	if r.Reset != "" {
		s += " since " + r.Reset
	}
	return s
}

// MissingFor says what another worker than the loop's own lacks before its changes may be merged automatically.
// It returns "" if that worker has earned it.
func (r Record) MissingFor(worker string) string {
	if r.MergedBy[worker] >= mergesForL3 {
		return ""
	}
	return fmt.Sprintf("%s made it, which needs %d pull requests of its own merged without edits, and has %d",
		worker, mergesForL3, r.MergedBy[worker])
}

func loopOwner(spec run.Spec) ledger.RepoLoop {
	return ledger.RepoLoop{Repo: spec.Repo, Loop: spec.Loop}
}

// ReadRecord returns a loop's record under a spec. The record begins again if the spec's terms or model are not those
// with which it was earned. ReadRecord stores nothing.
func ReadRecord(ctx context.Context, l *ledger.Ledger, spec run.Spec) (Record, error) {
	var r Record
	stored, err := readMemo(ctx, l, loopOwner(spec), recordMemo, &r)
	if err != nil {
		return Record{}, err
	}
	now := time.Now().UTC()
	terms := recordTerms(spec)
	model := recordModel(spec.Declared(), r.Model)
	if r.Terms != terms || r.Model != model {
		r = Record{Terms: terms, Model: model, Since: now}
		if stored {
			r.Reset = "its prompt, model or gates changed"
		}
	}
	if run.IsFutureDated(r.Since, now) {
		r.Since = now
	}
	if r.Uncalibrated, err = uncalibrated(ctx, l, spec); err != nil {
		return Record{}, err
	}
	proposals, err := l.ProposalStore().List(ctx, spec.Repo)
	if err != nil {
		return Record{}, err
	}
	r.countMerges(decidedPullRequests(proposals, spec.Loop), now)
	return r, nil
}

// recordTerms computes [Record.Terms]. Any change to its inputs would reset the record of every loop.
func recordTerms(spec run.Spec) string {
	return text.Digest(string(spec.Pattern), spec.Prompt, Subject{Gates: spec.Gates}.key())
}

// recordModel computes [Record.Model]. A run that has no model, or that overrides the model once, keeps the previous
// value. Any change to the format would reset the record of every loop.
func recordModel(spec run.Spec, previous string) string {
	if spec.ModelOverridden {
		return previous
	}
	model := cmp.Or(strings.TrimSpace(spec.Model+" "+spec.Agent.Name+" "+spec.Agent.Command), previous)
	if effort := cmp.Or(spec.Effort, run.DefaultEffort); effort != run.DefaultEffort && spec.HasAgent() {
		model += " at effort " + string(effort)
	}
	return model
}

// decidedPullRequests returns the loop's pull requests that a maintainer has decided, in the order of the decisions.
func decidedPullRequests(proposals []run.Proposal, loop string) []run.Proposal {
	var decided []run.Proposal
	for _, p := range proposals {
		if p.Loop == loop && p.Number != 0 && p.Status != run.ProposalOpen && p.Status != run.ProposalWithdrawn {
			decided = append(decided, p)
		}
	}
	slices.SortStableFunc(decided, func(a, b run.Proposal) int { return a.Decided.Compare(b.Decided) })
	return decided
}

// countMerges sets Merged. A revert makes the record begin again, however old the reverted pull request is.
func (r *Record) countMerges(decided []run.Proposal, now time.Time) {
	r.MergedBy = map[string]int{}
	for _, p := range decided {
		switch {
		case p.Status == run.ProposalReverted && p.Decided.After(r.Since):
			r.Merged, r.MergedBy = 0, map[string]int{}
			r.Since = p.Decided
			r.Reset = p.URL + " was reverted"
		case p.Created.Before(r.Since), run.IsFutureDated(p.Created, now):
			// The pull request is not part of this record. One that is dated in the future would survive every reset.
		case p.Status == run.ProposalMerged && p.Worker != "":
			r.MergedBy[p.Worker]++
		case p.Status == run.ProposalMerged:
			r.Merged++
		default:
			r.Merged, r.MergedBy = 0, map[string]int{}
		}
	}
}

// Store stores the record, so that a return to earlier terms does not bring back what those terms had earned.
func (r Record) Store(ctx context.Context, l *ledger.Ledger, spec run.Spec) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	stored, err := l.Memo(ctx, loopOwner(spec), recordMemo)
	if err != nil || stored == string(data) {
		return err
	}
	return l.SetMemo(ctx, loopOwner(spec), recordMemo, string(data))
}

// ResetRecord makes a loop's record begin again, for the given reason.
func ResetRecord(ctx context.Context, l *ledger.Ledger, spec run.Spec, why string) error {
	r, err := ReadRecord(ctx, l, spec)
	if err != nil {
		return err
	}
	r.Since = time.Now().UTC()
	r.Reset = why
	return r.Store(ctx, l, spec)
}

// readMemo decodes a memo that holds JSON, and reports whether the memo exists.
func readMemo[T any](ctx context.Context, l *ledger.Ledger, owner ledger.RepoLoop, name string, into *T) (bool, error) {
	memo, err := l.Memo(ctx, owner, name)
	if err != nil || memo == "" {
		return false, err
	}
	return true, json.Unmarshal([]byte(memo), into)
}
