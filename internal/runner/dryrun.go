package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"pawl/internal/journal"
	"pawl/internal/run"
	"pawl/internal/text"
)

// dryRunResult returns the error that ends a dry run which has found work. It says what a real run would do.
func (p *pipeline) dryRunResult(ctx context.Context, scanned run.Scanned) error {
	spec := p.journal.Spec()
	limit, err := p.spendLimit(ctx)
	if err != nil {
		return err
	}
	if spec.Kind == run.KindGoal {
		return p.rehearseGoal(ctx, scanned, limit)
	}
	findings := text.TruncateMiddle(scanned.Findings, 2000)
	if p.journal.Summary().PawlWroteReport {
		findings = "" // The report already lists them.
	}
	return run.SkipDryRun.Errorf("there is work. A real run would spend %s, and %s.\n%s",
		describeSpend(spec, limit), describeWrites(spec, spec.Loop), findings)
}

// rehearseGoal takes a goal up to its first model call, and returns the error that ends it there.
func (p *pipeline) rehearseGoal(ctx context.Context, scanned run.Scanned, limit run.Money) error {
	prepared, err := journal.Stage(ctx, p.journal, run.StagePrepare, run.Key{}, p.prepare)
	if err != nil {
		return err
	}
	if err := p.acceptBase(ctx, prepared, scanned); err != nil {
		return err
	}
	spec := p.journal.Spec()
	spend := describeSpend(spec, limit)
	if spec.Model == "" && spec.NoModelReason != "" {
		spend = "at most " + limit.String()
	}
	return run.SkipDryRun.Errorf("no model was called. A real run would spend %s, and %s.",
		spend, describeWrites(spec, p.journal.Summary().Title))
}

// spendLimit returns the smaller of the run's cap and the room that is left under the caps of the day, week and month.
func (p *pipeline) spendLimit(ctx context.Context) (run.Money, error) {
	spec := p.journal.Spec()
	limit := spec.RunCap()
	for _, c := range spec.Caps {
		if c.Period == run.PerRun {
			continue
		}
		room, err := p.ledger.Headroom(ctx, p.history().Owner(), c)
		if err != nil {
			return 0, err
		}
		limit = min(limit, room.MaxAvailable)
	}
	return limit, nil
}

func describeSpend(spec run.Spec, limit run.Money) string {
	switch {
	case spec.Agent.Unmetered:
		return "an unmetered amount on the login of " + spec.Agent.Name
	case spec.Model == "":
		return "nothing"
	case spec.HasAttempts():
		return fmt.Sprintf("at most %s on all of its attempts", limit)
	default:
		return fmt.Sprintf("at most %s on %s", limit, spec.Model)
	}
}

// describeWrites says what a run would deliver. name is that of the loop, or the title of the goal.
func describeWrites(spec run.Spec, name string) string {
	var gates, writes []string
	for _, gate := range spec.Gates {
		gates = append(gates, gate.Name)
	}
	condition := " if its gates pass (" + strings.Join(gates, ", ") + ")"
	switch {
	case spec.Features != nil:
		writes = append(writes, "deliver "+text.Count(len(spec.Features), "feature")+", each on a branch of its own")
	case spec.OpensPullRequest:
		writes = append(writes, "push a branch and open or update its pull request"+condition)
	case spec.Level.Writes():
		writes = append(writes, "deliver a branch "+branchStem(name)+"-…"+condition)
	}
	if spec.Report == run.ReportToIssue {
		writes = append(writes, "put its report in the loop's issue")
	}
	return cmp.Or(strings.Join(writes, ", and "), "write nothing but its report")
}
