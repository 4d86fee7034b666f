package tend

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/pattern"
	"pawl/internal/pulls"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	feedbackTask = "The files are those of a pull request that you opened. " +
		"Deal with the feedback on it below, and with nothing else. " +
		"If CI fails for a cause that is not in the change, or nothing is asked for, change nothing and say so. " +
		"If you change anything, your report replaces the pull request's description. So after saying what you did " +
		"about the feedback, describe the whole pull request as it is now."
	threadsTask = "End your report with a line for each numbered thread, such as `[1] Renamed it to total.` " +
		"Say what you changed, or why you changed nothing. That line is posted in the thread."
	mergeTask = "The files are those of a pull request that you opened, merged with the newest commits of the branch " +
		"that it targets. Keep what both sides intended."
	conflictsTask = "Resolve the conflicts in these files, and remove git's markers. The first side of each conflict is " +
		"the target, and the second is the pull request: %s."
	lockfilesTask = "These lockfiles conflicted, and were taken from the target: %s. Never edit them by hand. " +
		"Pawl updates them from the manifests. If the pull request updated a package without changing a manifest, " +
		"repeat that with the package manager."
)

// Pattern is the pattern of a follow-up. It implements [pattern.Commenter].
type Pattern struct {
	// Owner is the pattern that opened the pull request.
	Owner pattern.Pattern
	// Spec is the follow-up's.
	Spec run.Spec
	// Limit is the approximate number of bytes that the agent gets of the comments, and again of the logs.
	Limit int
}

// subject is what a follow-up stores about its pull request. Its JSON names must not change.
type subject struct {
	forge.Thread
	// Covers lists the comments that the follow-up answers.
	Covers []string        `json:"covers,omitempty"`
	Causes []deliver.Cause `json:"causes,omitempty"`
	// Threads holds the last request of each numbered thread, without its text.
	Threads []forge.Comment `json:"threads,omitempty"`
}

// Inspector returns an inspector that also applies what only a run knows: its history, and its pattern.
func (p Pattern) Inspector(env pattern.Environment) *Inspector {
	return &Inspector{
		Publisher:  env.Publisher(),
		Runs:       env,
		ReviewBots: p.Spec.PullRequest.ReviewBots,
		Force:      p.Spec.Force,
		Check: func(ctx context.Context, n Needs) error {
			item, err := p.workItem(ctx, env, n)
			if err != nil || n.causes() == nil {
				return err
			}
			if n.needsAgent() && !p.Spec.HasAgent() {
				return idleError("needs a follow-up, which needs a model: " + p.Spec.NoModelReason)
			}
			return env.CheckNew(ctx, pattern.Findings{HasWork: true, Digest: item.Digest, WorkItem: item})
		},
	}
}

func (p Pattern) workItem(ctx context.Context, env pattern.Environment, n Needs) (item run.WorkItem, err error) {
	item = run.WorkItem{ID: n.Pull.WorkID, Digest: n.Digest(), Title: n.Title(), URL: n.Pull.URL, IsFollowUp: true}
	if owner, ok := p.Owner.(pattern.Explainer); ok {
		if item.Task, err = owner.Request(ctx, env, n.Pull); item.Task == "" {
			return item, cmp.Or[error](err, idleError("is for an issue that is closed or has lost its label"))
		}
	}
	return item, nil
}

// Scan implements [pattern.Pattern]. It looks only at the pull request that the run was assigned.
func (p Pattern) Scan(ctx context.Context, env pattern.Environment) (pattern.Findings, error) {
	assigned, _ := env.Assigned()
	needy, idle, err := p.Inspector(env).Inspect(ctx, assigned.WorkID)
	if len(needy) == 0 {
		return pattern.Findings{Text: cmp.Or(strings.Join(DescribeIdle(idle), "\n"), "the pull request needs nothing")}, err
	}
	return p.Begin(ctx, env, needy[0])
}

// DescribeIdle says why each pull request that needs something gets no follow-up.
func DescribeIdle(idle []Idle) (lines []string) {
	for _, i := range idle {
		if i.Why != "" {
			lines = append(lines, i.Pull.URL+" "+i.Why)
		}
	}
	return lines
}

// Begin posts remarks and runs flaky jobs again, which needs no workspace. It returns the rest as work.
func (p Pattern) Begin(ctx context.Context, env pattern.Environment, n Needs) (found pattern.Findings, err error) {
	if n.Handoff != nil {
		return found, n.Handoff
	}
	done, err := p.actForFree(ctx, env.Publisher(), &n)
	if err == nil && n.causes() != nil {
		found, err = p.findings(ctx, env, n)
		found.Notes = append(done, found.Notes...)
	} else {
		found.Text = strings.Join(done, "\n")
	}
	return found, deliver.WrapForgeError(err)
}

// actForFree returns a line for the user about each thing that it has done.
func (p Pattern) actForFree(ctx context.Context, publisher *deliver.Publisher, n *Needs) (done []string, err error) {
	for _, r := range n.remarks {
		done = append(done, n.Pull.URL+": "+text.FirstLine(r.body, 300))
	}
	if p.Spec.DryRun {
		return done, nil
	}
	for _, r := range n.remarks {
		if err := publisher.Discussion.Post(ctx, n.thread(), r.marker, r.body); err != nil {
			return nil, err
		}
	}
	if err := readLogs(ctx, publisher.Forge, n.failures, p.Limit); err != nil {
		return nil, err
	}
	waits, err := rerunFlaky(ctx, publisher, *n)
	if waits {
		jobs := text.List(namesOf(n.failures))
		done = append(done, fmt.Sprintf("%s: %s looks flaky, so CI gets another try", n.Pull.URL, jobs))
		n.failures = nil
	}
	return done, err
}

func (p Pattern) findings(ctx context.Context, env pattern.Environment, n Needs) (found pattern.Findings, err error) {
	found = pattern.Findings{HasWork: true, Digest: n.Digest(), FixesRedGates: true}
	if found.WorkItem, err = p.workItem(ctx, env, n); err != nil {
		return found, err
	}
	if found.Base, err = pulls.FetchHead(ctx, env.Publisher(), n.Pull); err != nil {
		return found, err
	}
	found.Base.Fork = env.Store().MergeBase(ctx, found.Base.Commit, n.target.Commit)
	if n.merge != nil {
		found.Base, found.Merge = n.target, n.merge
		found.Merge.NeedsAgent = n.needsAgent()
	}
	found.Base.Branch, found.Base.UserCommit = n.Pull.Remote.Target, n.target.Commit

	about := subject{Thread: n.thread(), Covers: n.requestIDs(), Causes: n.causes()}
	description := "# " + n.Pull.Remote.Title + "\n" + text.TruncateMiddle(n.Pull.Remote.Body, p.Limit/4)
	parts := []string{"The pull request:\n" + deliver.Quote(description)}
	for _, f := range n.failures {
		described, err := f.describe(ctx, p.Limit/len(n.failures))
		if err != nil {
			return found, err
		}
		parts = append(parts, described)
	}
	comments, threads := n.describeComments()
	parts, about.Threads = append(parts, deliver.TruncateQuoted(comments, p.Limit)), threads
	if owner, ok := p.Owner.(pattern.Explainer); ok {
		var background string
		if background, found.Notes, err = owner.Background(ctx, env, n.Pull, n.comments); err != nil {
			return found, err
		}
		parts = append(parts, background)
	}
	found.Text = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
	found.Data, err = json.Marshal(about)
	return found, err
}

// describeComments quotes the requests, each thread as a whole, and then the rest of the conversation.
// It also returns the last request of each thread, in the order of their numbers.
func (n Needs) describeComments() (description string, threads []forge.Comment) {
	var parts, earlier []string
	for _, request := range n.requests {
		last := forge.Comment{ID: request.ID, Path: request.Path, Thread: request.Thread}
		if i := slices.IndexFunc(threads, func(c forge.Comment) bool { return c.Thread == last.Thread }); i >= 0 {
			threads[i] = last
		} else if request.Thread != "" {
			threads = append(threads, last)
		} else {
			parts = append(parts, request.Quote())
		}
	}
	for i, thread := range threads {
		lines := []string{fmt.Sprintf("Thread [%d]:", i+1)}
		for _, c := range n.comments {
			if c.Thread == thread.Thread {
				lines = append(lines, c.Quote())
			}
		}
		parts = append(parts, strings.Join(lines, "\n"))
	}
	for _, c := range n.comments {
		isTalk := !c.IsOwn() || c.Marker.Kind == deliver.MarkerQuestion
		if isTalk && c.Thread == "" && c.Body != "" && !slices.Contains(n.requestIDs(), c.ID) {
			earlier = append(earlier, c.Quote())
		}
	}
	if earlier != nil {
		parts = append(append(parts, "What was said earlier, and has been dealt with:"), earlier...)
	}
	return strings.Join(parts, "\n\n"), threads
}

// readSubject returns what a follow-up has stored. A value that cannot be read has no number.
func readSubject(scanned run.Scanned) (about subject, err error) {
	err = json.Unmarshal(scanned.Data, &about)
	return about, err
}

// HasFeedback reports whether a follow-up is about more than merging the target.
func HasFeedback(scanned run.Scanned) bool {
	about, _ := readSubject(scanned) // Commenting reports the error.
	return !slices.Equal(about.Causes, []deliver.Cause{deliver.CauseBase})
}

// AgentPrompt implements [pattern.Pattern].
func (p Pattern) AgentPrompt(scanned run.Scanned) string {
	var tasks []string
	if merge := scanned.Merge; merge != nil {
		tasks = append(tasks, mergeTask)
		if merge.Conflicts != nil {
			tasks = append(tasks, fmt.Sprintf(conflictsTask, strings.Join(merge.Conflicts, ", ")))
		}
		if merge.Lockfiles != nil {
			tasks = append(tasks, fmt.Sprintf(lockfilesTask, text.List(merge.Lockfiles)))
		}
	}
	if HasFeedback(scanned) {
		tasks = append(tasks, feedbackTask)
	}
	if about, _ := readSubject(scanned); about.Threads != nil {
		tasks = append(tasks, threadsTask)
	}
	prompt := p.Spec.Prompt
	if prompt != "" {
		prompt = "The pull request was made under these instructions, which still apply:\n" + prompt
	}
	return pattern.FormatPrompt(strings.Join(tasks, " "), prompt, "The feedback, which is", scanned.Findings)
}
