package pulls

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"pawl/internal/checkout"
	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/journal"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/testenv"
)

func TestCheckLast(t *testing.T) {
	pull := func(status run.ProposalStatus, head run.Commit) deliver.Pull {
		return deliver.Pull{
			Proposal: run.Proposal{Status: status, Commit: "ours", Digest: "same"},
			Remote:   forge.Pull{Issue: forge.Issue{Open: status == run.ProposalOpen}, Head: head},
		}
	}
	same, issue := run.WorkItem{Digest: "same"}, run.WorkItem{Digest: "same", Closes: 1}
	for _, test := range []struct {
		name  string
		last  deliver.Pull
		item  run.WorkItem
		force bool
		want  run.Ending // Success means that the work is done again.
	}{
		{"none", deliver.Pull{}, same, false, run.Success},
		{"open", pull(run.ProposalOpen, "ours"), same, false, run.SkipUnchanged},
		{"open for other findings", pull(run.ProposalOpen, "ours"), run.WorkItem{Digest: "new"}, false, run.Success},
		{"pushed to, even with force", pull(run.ProposalOpen, "theirs"), same, true, run.SkipParked},
		{"closed", pull(run.ProposalClosed, "ours"), same, false, run.SkipParked},
		{"closed, with force", pull(run.ProposalClosed, "ours"), same, true, run.Success},
		{"reverted", pull(run.ProposalReverted, "ours"), same, false, run.SkipParked},
		{"withdrawn", pull(run.ProposalWithdrawn, "ours"), same, false, run.Success},
		{"merged", pull(run.ProposalMerged, "ours"), same, false, run.Success},
		{"merged for an issue", pull(run.ProposalMerged, "ours"), issue, false, run.SkipUnchanged},
	} {
		if got := run.EndOf(checkLast(test.last, test.item, test.force)).Ending; got != test.want {
			t.Errorf("%s: got %v, want %v", test.name, got, test.want)
		}
	}
}

func TestAChangeThatWasCutShortIsNotMerged(t *testing.T) {
	errConsidered := errors.New("the change is considered for a merge")
	config := checkout.Config{Sandbox: func(context.Context) (*sandbox.Sandbox, error) { return nil, errConsidered }}
	for _, halt := range []*run.Ended{nil, {Ending: run.HaltSteps}} {
		ctx, l := t.Context(), testenv.Ledger(t, time.Now)
		j, err := journal.Open(ctx, l, journal.Options{Summary: run.Run{ID: "a"}, Spec: run.Spec{Level: run.L3}})
		testenv.Must(t, err)
		testenv.Must(t, j.Add(ctx, run.WorkFinished{CutShort: halt}))

		allowed, err := AutoMerger{Journal: j, Checkouts: checkout.NewProvider(config, l, j)}.Allows(ctx, run.WorkItem{}, "")
		notes := strings.Join(j.Summary().Notes, "\n")
		cut := halt != nil
		if allowed || errors.Is(err, errConsidered) == cut || strings.Contains(notes, "cut short") != cut {
			t.Errorf("cut short by %v: Allows = %t, %v, with the notes %q", halt, allowed, err, notes)
		}
	}
}
