package tend

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/cilog"
	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// maxLogs is the most jobs whose logs are read for one follow-up.
	maxLogs = 5
	// maxDetail is the most bytes of a check's own summary that the agent gets.
	maxDetail = 4000
)

// failure is a failed job of the forge's own CI, or a failed check of any other system.
type failure struct {
	name, detail string
	// job has no ID for a check of another system.
	job forge.Job
	// log is an excerpt, once it has been read.
	log string
}

func namesOf(failures []failure) (names []string) {
	for _, f := range failures {
		names = append(names, f.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// failuresOf replaces each red check with its failed jobs, where the forge has them.
func failuresOf(ctx context.Context, f forge.Reader, pull forge.Pull, checks forge.Checks) (all []failure, err error) {
	if checks.State() != forge.Red {
		return nil, nil
	}
	jobs, err := f.FailedJobs(ctx, pull)
	for _, check := range checks {
		hasJob := false
		for _, job := range jobs {
			if check.State != forge.Red || !strings.Contains(check.Name, job.Check) {
				continue
			}
			hasJob = true
			if !slices.ContainsFunc(all, func(known failure) bool { return known.job.ID == job.ID }) {
				all = append(all, failure{name: job.Name, detail: check.Detail, job: job})
			}
		}
		if check.State == forge.Red && !hasJob {
			all = append(all, failure{name: check.Name, detail: check.Detail})
		}
	}
	return all, err
}

// failingOn returns the names of what fails on a commit of the target, and whether CI has a result for that commit.
func (i *Inspector) failingOn(
	ctx context.Context, target string, commit run.Commit,
) (names []string, known bool, err error) {
	if commit == "" {
		return nil, false, nil
	}
	onTarget := forge.Pull{Head: commit, Target: target}
	checks, err := i.Publisher.Forge.Checks(ctx, onTarget)
	if err != nil {
		return nil, false, err
	}
	failures, err := failuresOf(ctx, i.Publisher.Forge, onTarget, checks)
	return namesOf(failures), checks.State() == forge.Red || checks.State() == forge.Green, err
}

// addFailures sorts the red checks of a pull request. One that is red on the target too gets only a remark. One that
// was red where the branch started, and that the target has fixed since, is cured by merging the target.
func (i *Inspector) addFailures(ctx context.Context, n *Needs, checks forge.Checks) error {
	all, err := failuresOf(ctx, i.Publisher.Forge, n.Pull.Remote, checks)
	if err != nil {
		return err
	}
	onTarget, targetIsKnown, err := i.failingOn(ctx, n.Pull.Remote.Target, n.target.Commit)
	var onFork []string
	fork := i.Publisher.Store.MergeBase(ctx, n.Pull.Remote.Head, n.target.Commit)
	if err == nil && fork != n.target.Commit {
		onFork, _, err = i.failingOn(ctx, n.Pull.Remote.Target, fork)
	}
	var inherited []failure
	for _, f := range all {
		switch wasRed := slices.Contains(onFork, f.name); {
		case err != nil:
			return err
		case slices.Contains(onTarget, f.name), wasRed && !targetIsKnown:
			inherited = append(inherited, f)
		case wasRed:
			n.merge, err = i.tryMerge(ctx, *n)
		default:
			n.failures = append(n.failures, f)
		}
	}
	if names := namesOf(inherited); names != nil {
		body := fmt.Sprintf("Pawl leaves these checks alone, because they fail on %s too: %s.",
			text.CodeSpan(n.Pull.Remote.Target), codeList(names))
		n.remarks = append(n.remarks, newRemark(deliver.CauseRedBase, []string{text.Digest(names...)}, body))
	}
	return err
}

// readLogs adds an excerpt of its log to each of the first failures. Together they take about limit bytes.
// A log that has expired, or that the token may not read, is left out.
func readLogs(ctx context.Context, f forge.Reader, failures []failure, limit int) error {
	read := failures[:min(len(failures), maxLogs)]
	for i, failed := range read {
		if failed.job.ID == 0 {
			continue
		}
		log, err := f.JobLog(ctx, failed.job)
		if err == nil {
			read[i].log, err = cilog.Excerpt(log, limit/len(read))
			_ = log.Close() // The log has been read.
		}
		if err := forge.IgnoreRefusal(err); err != nil {
			return err
		}
	}
	return nil
}

// rerunFlaky runs the failed jobs again if all of them look flaky, and none has been run again on this commit.
// It reports whether there is now nothing to do but to wait for CI.
func rerunFlaky(ctx context.Context, p *deliver.Publisher, n Needs) (waits bool, err error) {
	isReal := func(f failure) bool { return f.job.ID == 0 || f.job.IsRerun || !cilog.LooksFlaky(f.log) }
	if n.failures == nil || slices.ContainsFunc(n.failures, isReal) {
		return false, nil
	}
	if slices.ContainsFunc(n.failures, func(f failure) bool { return f.job.BatchIsRunning }) {
		return true, nil
	}
	memo := "reran " + n.Pull.URL
	if last, err := p.Records.Memo(ctx, memo); err != nil || last == string(n.Pull.Remote.Head) {
		return false, err
	}
	for i, f := range n.failures {
		inBatch := func(earlier failure) bool { return earlier.job.Batch == f.job.Batch }
		if f.job.Batch != 0 && slices.ContainsFunc(n.failures[:i], inBatch) {
			continue
		}
		// Starting one job may restart others, so only a refusal of the first means that the token may not do it.
		err := p.Forge.Rerun(ctx, f.job)
		if _, refused := forge.AsRefusal(err); refused && i == 0 {
			return false, nil
		} else if err != nil && !refused {
			return false, err
		}
	}
	return true, p.Records.SetMemo(ctx, memo, string(n.Pull.Remote.Head))
}

// describe quotes a failure for the agent, with about limit bytes of its summary. Its log has been cut already.
func (f failure) describe(ctx context.Context, limit int) (string, error) {
	detail, err := cilog.Redact(ctx, f.detail) // A secret that is cut in two could not be recognized later.
	if err != nil {
		return "", err
	}
	description := "CI fails in " + text.FirstLine(f.name, 200) + ":\n" +
		deliver.Quote(text.TruncateMiddle(detail, min(limit, maxDetail)))
	if f.log != "" {
		description += "\nFrom its log:\n| " + strings.ReplaceAll(f.log, "\n", "\n| ")
	}
	return cilog.Redact(ctx, description)
}
