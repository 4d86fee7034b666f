package runner

import (
	"context"
	"slices"
	"strings"

	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/tend"
)

// followUpPattern returns the pattern with which the run makes a follow-up.
func (p *pipeline) followUpPattern() tend.Pattern {
	spec := p.journal.Spec()
	return tend.Pattern{Owner: p.job.Pattern(spec), Spec: spec, Limit: p.job.Model.ResultLimit()}
}

// look returns the follow-ups that the loop's pull requests need, together with what its pattern finds.
func (s scanner) look(ctx context.Context) (pattern.Findings, error) {
	spec, followUp := s.p.journal.Spec(), s.p.followUpPattern()
	env := environment{p: s.p}
	switch {
	case spec.Assigned != nil && spec.Assigned.IsFollowUp:
		s.p.pattern = followUp
		return followUp.Scan(ctx, env)
	case spec.Assigned != nil, spec.Kind != run.KindLoop, !spec.OpensPullRequest && !spec.MaintenanceOnly:
		return s.p.pattern.Scan(ctx, env)
	case !spec.OpensPullRequest, spec.OnlyMerges:
		return pattern.Findings{}, errOnlyChecked(nil)
	}
	needy, idle, err := followUp.Inspector(env).Inspect(ctx, spec.OnlyPull)
	if err != nil {
		return pattern.Findings{}, err
	}
	// A pattern that writes lockfiles with commands does better to make its whole change again.
	_, isScripted := s.p.pattern.(pattern.Scripted)
	redo := isScripted && slices.ContainsFunc(needy, tend.Needs.HasLockfileConflict)
	needy = slices.DeleteFunc(needy, func(n tend.Needs) bool { return redo && n.HasLockfileConflict() })

	var found pattern.Findings
	if env.hasFollowUps = len(needy) > 0; !spec.MaintenanceOnly || redo {
		found, err = s.p.pattern.Scan(ctx, env)
	} else if !env.hasFollowUps {
		return found, errOnlyChecked(idle)
	}
	if err != nil || found.Clean {
		return found, err
	}
	if !found.HasWork {
		found.Text = strings.TrimSpace(found.Text + "\n" + strings.Join(tend.DescribeIdle(idle), "\n"))
	}
	return s.addFollowUps(ctx, found, needy)
}

func errOnlyChecked(idle []tend.Idle) error {
	lines := append([]string{"the run only checked the loop's pull requests"}, tend.DescribeIdle(idle)...)
	return run.SkipUnchanged.Errorf("%s", strings.Join(lines, "\n"))
}

// addFollowUps puts follow-ups before the work that the pattern has found.
func (s scanner) addFollowUps(
	ctx context.Context, found pattern.Findings, needy []tend.Needs,
) (pattern.Findings, error) {
	if len(needy) == 0 {
		return found, nil
	}
	if found.HasWork {
		// Findings that would skip the run must not keep it from making its follow-ups.
		switch scanned, err := s.acceptFindings(ctx, found); {
		case run.EndOf(err).Outcome == run.Skipped && run.EndOf(err).Handoff == nil && found.Children == nil:
			found = pattern.Findings{Notes: []string{"there is no new work: " + err.Error()}}
		case err == nil && scanned.WithheldReason == "":
			needy = slices.DeleteFunc(needy, func(n tend.Needs) bool { return n.Pull.WorkID == scanned.WorkItem.ID })
		}
	}
	// Other patterns compare their findings with those of the loop's last run, so that must not be a follow-up.
	_, isExplainer := s.p.pattern.(pattern.Explainer)
	if isExplainer && len(needy) == 1 && !found.HasWork && found.Children == nil {
		followUp := s.p.followUpPattern()
		s.p.pattern = followUp
		return followUp.Begin(ctx, environment{p: s.p}, needy[0])
	}
	var children []run.ChildWork
	for _, n := range needy {
		// A pull request that is about to be replaced needs no follow-up.
		if !slices.ContainsFunc(found.Children, func(c run.ChildWork) bool { return c.WorkID == n.Pull.WorkID }) {
			children = append(children, n.ForChild())
		}
	}
	found.Children = append(children, found.Children...)
	found.FixesRedGates = found.FixesRedGates || !found.HasWork
	return found, nil
}

// renewIfStale makes findings count as new if a lockfile of their open pull request conflicts with the base.
func (s scanner) renewIfStale(ctx context.Context, found pattern.Findings) (pattern.Findings, error) {
	spec := s.p.journal.Spec()
	if _, ok := s.p.pattern.(pattern.Scripted); !ok || !opensPull(spec, found.WorkItem) || found.Digest == "" {
		return found, nil
	}
	isStale, err := tend.HasLockfileConflict(ctx, s.p.publisher, found.WorkItem.ID, spec.Base.Commit)
	if isStale {
		found.Digest += " on " + string(spec.Base.Commit)
		found.WorkItem.Digest += " on " + string(spec.Base.Commit)
	}
	return found, err
}
