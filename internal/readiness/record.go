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
	recordForL3 = 10
	recordMemo  = "record"
)

// Record is what a loop has earned. It is stored, so its JSON names never change.
type Record struct {
	// Terms is a digest of the prompt and the gates that it was earned with.
	Terms string `json:"terms"`
	Model string `json:"model"`
	// Since is when it began, and Reset why it began again, if it did.
	Since time.Time `json:"since"`
	Reset string    `json:"reset,omitempty"`
	// Merged counts the loop's last decided pull requests that were all merged unedited.
	Merged int `json:"-"`
	// Uncalibrated says what each of its blocking evals lacks.
	Uncalibrated []string `json:"-"`
}

func (r Record) lacks() string {
	lacks := fmt.Sprintf("its last %d decided pull requests merged unedited, where it has %d", recordForL3, r.Merged)
	if r.Reset != "" {
		lacks += " since " + r.Reset
	}
	return lacks
}

func owner(spec run.Spec) ledger.Owner { return ledger.Owner{Repo: spec.Repo, Loop: spec.Loop} }

// ReadRecord returns a loop's record as it stands under a spec. A run with no model, or with another for once, leaves it as it is.
func ReadRecord(ctx context.Context, l *ledger.Ledger, spec run.Spec) (r Record, err error) {
	memo, err := l.Memo(ctx, owner(spec), recordMemo)
	if err == nil && memo != "" {
		err = json.Unmarshal([]byte(memo), &r)
	}
	if err != nil {
		return r, err
	}
	terms := text.Digest(string(spec.Pattern), spec.Prompt, Subject{Gates: spec.Gates}.key())
	model := cmp.Or(strings.TrimSpace(spec.Model+" "+spec.Agent.Name+" "+spec.Agent.Command), r.Model)
	if effort := cmp.Or(spec.Effort, run.DefaultEffort); effort != run.DefaultEffort && spec.HasAgent() {
		model += " at effort " + string(effort)
	}
	if spec.ModelOverridden {
		model = r.Model
	}
	if r.Terms != terms || r.Model != model {
		r = Record{Terms: terms, Model: model, Since: time.Now().UTC()}
		if memo != "" {
			r.Reset = "its prompt, model or gates changed"
		}
	}
	now := time.Now().UTC()
	if run.IsFutureDated(r.Since, now) {
		r.Since = now
	}
	if r.Uncalibrated, err = uncalibrated(ctx, l, spec); err != nil {
		return r, err
	}
	proposals, err := l.Proposals(ctx, spec.Repo)
	proposals = slices.DeleteFunc(proposals, func(p run.Proposal) bool {
		return p.Loop != spec.Loop || p.Number == 0 || p.Status == run.ProposalOpen || p.Status == run.ProposalWithdrawn
	})
	slices.SortStableFunc(proposals, func(a, b run.Proposal) int { return a.Decided.Compare(b.Decided) })
	for _, p := range proposals {
		switch {
		case p.Status == run.ProposalReverted && p.Decided.After(r.Since):
			r.Merged, r.Since, r.Reset = 0, p.Decided, p.URL+" was reverted"
		case run.IsFutureDated(p.Created, now): // It would count after every reset.
		case p.Created.Before(r.Since):
		case p.Status == run.ProposalMerged:
			r.Merged++
		default:
			r.Merged = 0
		}
	}
	return r, err
}

// Keep stores the record, so that going back to earlier terms does not bring back what those had earned.
func (r Record) Keep(ctx context.Context, l *ledger.Ledger, spec run.Spec) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if kept, err := l.Memo(ctx, owner(spec), recordMemo); kept == string(data) || err != nil {
		return err
	}
	return l.SetMemo(ctx, owner(spec), recordMemo, string(data))
}

// ResetRecord has a loop's record begin again.
func ResetRecord(ctx context.Context, l *ledger.Ledger, spec run.Spec, why string) error {
	r, err := ReadRecord(ctx, l, spec)
	if err != nil {
		return err
	}
	r.Since, r.Reset = time.Now().UTC(), why
	return r.Keep(ctx, l, spec)
}
