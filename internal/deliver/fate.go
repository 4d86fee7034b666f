package deliver

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"pawl/internal/forge"
	"pawl/internal/git"
	"pawl/internal/run"
)

const (
	// watchFor is how long after its end a proposal may still turn out to be merged or reverted.
	watchFor = 90 * 24 * time.Hour
	// Trailer names the run in a delivered commit's message.
	Trailer = "Pawl-Run: "
)

// LearnFates records what people have made of the repository's proposals, and returns those that are newly decided.
// Git tells of local branches and of reverts, in the histories of some commits. The forge, if there is one, tells the rest.
func (d *Desk) LearnFates(ctx context.Context, histories ...run.Commit) (decided []run.Proposal, err error) {
	known, err := d.Ledger.Proposals(ctx, d.Owner.Repo)
	watched := slices.DeleteFunc(slices.Clone(known), func(p run.Proposal) bool { return p.Fate != run.FateOpen && time.Since(p.Decided) > watchFor })
	if err != nil || len(watched) == 0 {
		return nil, err
	}
	var log []git.Logged
	histories = slices.Compact(slices.Sorted(slices.Values(histories)))
	for _, tip := range histories {
		// Clocks differ.
		part, err := d.Repo.Since(ctx, tip, watched[len(watched)-1].Made.Add(-24*time.Hour))
		if log = append(log, part...); err != nil {
			return nil, err
		}
	}
	for _, was := range watched {
		p := was
		if (p.Fate == run.FateOpen || p.Fate == run.FateClosed) && d.hasBranchOf(ctx, p) {
			p.Fate, p.Merge = d.localFate(ctx, p, histories, log)
		} else if p.Number != 0 && p.Fate == run.FateOpen && d.Forge != nil {
			if p, err = d.forgeFate(ctx, p, known); err != nil {
				return decided, Fault(err)
			}
		}
		if p.Fate.Landed() && slices.ContainsFunc(log, reverts(p)) {
			p.Fate = run.FateReverted
		}
		if p.Fate == was.Fate {
			continue
		}
		p.Decided = time.Now().UTC()
		if err := d.save(ctx, p); err != nil {
			return decided, err
		}
		decided = append(decided, p)
	}
	return decided, nil
}

// hasBranchOf reports whether a proposal is a local branch of this clone, which may have been moved since.
func (d *Desk) hasBranchOf(ctx context.Context, p run.Proposal) bool {
	if p.Clone == "" || p.Clone == d.Repo.Main {
		return p.Clone != ""
	}
	_, here := d.Repo.Resolve(ctx, string(p.Commit))
	return here && !d.Repo.OtherHas(ctx, p.Clone, p.Commit)
}

func (d *Desk) forgeFate(ctx context.Context, p run.Proposal, known []run.Proposal) (run.Proposal, error) {
	open, err := d.allOpen(ctx)
	if err != nil || slices.ContainsFunc(open, func(o Open) bool { return o.Number == p.Number }) {
		return p, err
	}
	pull, err := d.Forge.Pull(ctx, p.Number)
	if forge.Missing(err) {
		p.Fate = run.FateClosed
		return p, nil
	} else if err != nil {
		return p, err
	}
	return d.recognize(ctx, pull, known)
}

func (d *Desk) localFate(ctx context.Context, p run.Proposal, histories []run.Commit, log []git.Logged) (run.Fate, run.Commit) {
	landed := func(commit run.Commit) bool {
		return slices.ContainsFunc(log, func(c git.Logged) bool { return c.Commit == commit })
	}
	named := slices.IndexFunc(log, func(c git.Logged) bool { return strings.Contains(c.Message, Trailer+string(p.Run)) })
	if p.Fate == run.FateClosed && named < 0 {
		return p.Fate, ""
	}
	tip, exists := d.Repo.Resolve(ctx, "refs/heads/"+p.Branch)
	if landed(p.Commit) && tip != p.Commit && landed(tip) {
		return run.FateEdited, p.Commit
	} else if landed(p.Commit) {
		return run.FateMerged, p.Commit
	}
	for _, history := range histories {
		if same := d.Repo.SameChange(ctx, history, p.Commit); same != "" {
			return run.FateMerged, same
		}
	}
	switch {
	case named >= 0:
		return run.FateEdited, log[named].Commit
	case exists:
		return run.FateOpen, ""
	default:
		return run.FateClosed, ""
	}
}

// reverts returns a test for the messages that git and the forges give a revert.
func reverts(p run.Proposal) func(git.Logged) bool {
	pattern := regexp.MustCompile(fmt.Sprintf(`(?im)\breverts? (commit )?(%.12s|%.12s)|^\W*(this )?reverts? (merge request |pull request )?[\w./-]*[#!]%d\b|^revert .*\(#%[3]d\)"|/revert-%[3]d-`,
		p.Commit, cmp.Or(p.Merge, p.Commit), p.Number))
	return func(c git.Logged) bool { return c.Commit != p.Merge && pattern.MatchString(c.Message) }
}
