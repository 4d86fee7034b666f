package deps

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"pawl/internal/deliver"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

// The IDs of work items. Pull requests store them.
const (
	workUpdates  = "updates"
	workSecurity = "security"
	// workMajor is followed by the name of a package.
	workMajor = "major "
	// workReview has no pull request. It is the judging of vulnerabilities at L2.
	workReview = "review"
)

// workItem returns the work item for the updates of a run. Its pull request is updated when they change.
func workItem(result scanResult) run.WorkItem {
	item := run.WorkItem{ID: workUpdates, Task: "Apply the safe dependency updates."}
	if name, isMajor := strings.CutPrefix(result.WorkID, workMajor); isMajor {
		task := "Update " + name + " to its next major version, and fix what that breaks."
		item = run.WorkItem{ID: result.WorkID, Name: text.Slug(name), Task: task}
	} else if result.WorkID == workSecurity {
		item = run.WorkItem{ID: workSecurity, Name: workSecurity, Task: "Update the vulnerable dependencies."}
	}
	for _, f := range result.Findings {
		if f.Script != "" {
			item.Digest = text.Digest(item.Digest, f.changeName())
		}
	}
	return item
}

// splitWork moves updates from a run at L2 to child runs, and returns the children that have work to do.
func (p Pattern) splitWork(
	ctx context.Context, env pattern.Environment, result *scanResult, t *triage,
) (children []run.ChildWork, err error) {
	var parts []scanResult
	// Without pull requests nothing waits for a review, so the fixes stay on the one branch.
	if p.OpensPullRequests {
		isFix := func(f finding) bool { return f.Kind == vulnerable && f.Script != "" }
		parts = append(parts, result.part(workSecurity, isFix))
	}
	major, err := p.nextMajor(ctx, env, *result)
	if err != nil {
		return nil, err
	}
	for _, part := range append(parts, major) {
		if len(part.Findings) == 0 {
			continue
		}
		result.handOver(part)
		err := p.checkNew(ctx, env, part)
		if run.EndOf(err).Outcome != run.Skipped && err != nil {
			return nil, err
		}
		work := run.ChildWork{WorkID: part.WorkID, Title: strings.TrimSuffix(workItem(part).Task, ".")}
		if handoff := run.EndOf(err).Handoff; handoff != nil {
			work.Run, work.Continues = handoff.Run, true
		} else if err != nil {
			continue
		}
		if work.Data, err = json.Marshal(part); err != nil {
			return nil, err
		}
		children = append(children, work)
	}
	review, err := p.reviewWork(ctx, env, *result, t)
	// The security fixes go first, because they need no model and so must not wait for one.
	fixes := 0
	if len(children) > 0 && children[0].WorkID == workSecurity {
		fixes = 1
	}
	return slices.Insert(children, fixes, review...), err
}

// checkNew returns the error with which a child run would skip a part.
func (p Pattern) checkNew(ctx context.Context, env pattern.Environment, part scanResult) error {
	found := p.updateFindings(part)
	switch last, err := lastProposal(ctx, env, part.WorkID); {
	case err != nil:
		return err
	case p.Force, last.Digest != found.WorkItem.Digest:
	case last.Status.IsRejected():
		return run.SkipParked.Errorf("the same change was %s", last.Status)
	case !p.OpensPullRequests:
		return run.SkipUnchanged.Errorf("it is on the branch %s", last.Branch)
	}
	return env.CheckNew(ctx, found)
}

// lastProposal returns the loop's last proposal for some work. It is zero if there is none.
func lastProposal(ctx context.Context, env pattern.Environment, workID string) (run.Proposal, error) {
	records := env.Publisher().Records
	all, err := records.Proposals(ctx)
	for _, proposal := range all {
		if proposal.Loop == records.Owner.Loop && proposal.WorkID == workID {
			return proposal, nil
		}
	}
	return run.Proposal{}, err
}

// part returns the result for a child run, with the findings that keep accepts.
func (s *scanResult) part(workID string, keep func(finding) bool) scanResult {
	part := scanResult{WorkID: workID, Files: s.Files, Date: s.Date}
	for _, f := range s.Findings {
		if keep(f) {
			f.Script, f.WorkID = cmp.Or(f.Script, f.riskyScript), ""
			part.Findings = append(part.Findings, f)
		}
	}
	return part
}

// handOver records that the updates of a part belong to its pull request, and not to the run's own.
func (s *scanResult) handOver(part scanResult) {
	keys := part.keys()
	for i, f := range s.Findings {
		if slices.Contains(keys, f.key()) {
			s.Findings[i].Script, s.Findings[i].WorkID = "", part.WorkID
		}
	}
}

// nextMajor returns the one major update that the loop is trying: that of its open pull request, or else the first in
// `try_major` that has been neither given up nor rejected. The result has no findings if there is none.
func (p Pattern) nextMajor(ctx context.Context, env pattern.Environment, result scanResult) (scanResult, error) {
	if len(p.Options.TryMajor) == 0 {
		return scanResult{}, nil
	}
	var open []deliver.Pull
	if p.OpensPullRequests {
		var err error
		if open, err = env.Publisher().Tracker.Open(ctx); err != nil {
			return scanResult{}, deliver.WrapForgeError(err)
		}
	}
	candidates := p.majors(result)
	if i := slices.IndexFunc(open, isMajorPull); i >= 0 {
		candidates = slices.DeleteFunc(candidates, func(c scanResult) bool { return c.WorkID != open[i].WorkID })
		return append(candidates, scanResult{})[0], nil
	}
	for _, candidate := range candidates {
		ended := run.EndOf(p.checkNew(ctx, env, candidate))
		if ended.Ending != run.SkipParked || ended.Handoff != nil {
			return candidate, nil
		}
	}
	return scanResult{}, nil
}

func isMajorPull(pull deliver.Pull) bool { return strings.HasPrefix(pull.WorkID, workMajor) }

// majors returns a part for each major update that `try_major` asks for and that a command can make, in its order.
func (p Pattern) majors(result scanResult) (parts []scanResult) {
	for _, wanted := range p.Options.TryMajor {
		// The update to the latest release comes after a fix that may already need the same major version.
		for _, f := range slices.Backward(result.Findings) {
			i := slices.IndexFunc(f.Moves, func(m move) bool {
				return matchGlob(f.Ecosystem, wanted, m.Name) && !f.Ecosystem.IsCompatible(m.From, m.To)
			})
			// A new import path is a change to the code, which no command of a package manager makes.
			hasNewPath := slices.ContainsFunc(f.Moves, func(m move) bool { return m.Path != "" })
			if i < 0 || f.riskyScript == "" || f.Indirect || hasNewPath {
				continue
			}
			workID := workMajor + f.Moves[i].Name
			if !slices.ContainsFunc(parts, func(part scanResult) bool { return part.WorkID == workID }) {
				parts = append(parts, result.part(workID, func(other finding) bool {
					return other.riskyScript != "" && other.name() == f.name()
				}))
			}
		}
	}
	return parts
}

// withdrawObsolete closes the loop's pull requests for work that a complete scan no longer has, unless someone else has
// changed them.
func withdrawObsolete(ctx context.Context, tracker *deliver.Tracker, result scanResult) error {
	if len(result.Failures) > 0 {
		return nil
	}
	open, err := tracker.Open(ctx)
	if err != nil {
		return err
	}
	for _, pull := range open {
		isForPull := func(f finding) bool { return f.WorkID == pull.WorkID || f.Script != "" && pull.WorkID == workUpdates }
		// The loop's other pull requests are reverts.
		isUpdate := pull.WorkID == workUpdates || pull.WorkID == workSecurity || isMajorPull(pull)
		if !isUpdate || pull.Pushed.After(result.Date) || pull.ChangedByUser() ||
			slices.ContainsFunc(result.Findings, isForPull) {
			continue
		}
		if err := tracker.Close(ctx, pull, run.ProposalWithdrawn, "the scan no longer finds this work"); err != nil {
			return err
		}
	}
	return nil
}

// updateFindings returns what the scan of a child run finds for its updates.
func (p Pattern) updateFindings(part scanResult) pattern.Findings {
	item := workItem(part)
	return pattern.Findings{
		HasWork:  true,
		Text:     p.describeUpdates(part.Findings),
		Digest:   text.Digest(item.ID, item.Digest),
		WorkItem: item,
	}
}

// reviewWork returns a child run that judges the vulnerabilities which no safe update fixes, if any of them is due.
// The other findings are not worth a model at L2.
func (p Pattern) reviewWork(
	ctx context.Context, env pattern.Environment, result scanResult, t *triage,
) ([]run.ChildWork, error) {
	due := slices.DeleteFunc(t.due(p.Force), func(e *entry) bool { return e.Kind != vulnerable || e.Script != "" })
	if !p.HasAgent || len(due) == 0 {
		return nil, nil
	}
	q := p.ask(due)
	result.WorkID, result.AdvisoryTexts, result.Questions = workReview, q.advisoryTexts, q.text
	if run.EndOf(env.CheckNew(ctx, reviewFindings(result))).Outcome == run.Skipped {
		return nil, nil
	}
	data, err := json.Marshal(result)
	const title = "Judge the vulnerabilities that no safe update fixes"
	return []run.ChildWork{{WorkID: workReview, Title: title, Data: data, OnlyReports: true}}, err
}

func reviewFindings(part scanResult) pattern.Findings {
	return pattern.Findings{
		HasWork:  true,
		Text:     part.Questions,
		Digest:   text.Digest(workReview, part.Questions),
		WorkItem: run.WorkItem{ID: workReview},
	}
}

// scanAssigned is the scan of a child run, whose parent has already looked everything up.
func (p Pattern) scanAssigned(work run.ChildWork) (pattern.Findings, error) {
	var part scanResult
	if err := json.Unmarshal(work.Data, &part); err != nil {
		return pattern.Findings{}, err
	}
	found := reviewFindings(part)
	if work.WorkID != workReview {
		if !p.AppliesUpdates {
			return pattern.Findings{Text: "the loop may no longer change files"}, nil
		}
		found = p.updateFindings(part)
	}
	found.Data = work.Data
	return found, nil
}

func subjectIDs(entries []*entry) (ids []string) {
	for _, e := range entries {
		ids = append(ids, e.subject.ID)
	}
	return ids
}
