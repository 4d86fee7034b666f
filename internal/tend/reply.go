package tend

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/pattern"
	"pawl/internal/proof"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// Comment implements [pattern.Commenter]. It answers each thread, and then says how the follow-up has ended.
// That last comment records that the causes have been dealt with.
func (p Pattern) Comment(ctx context.Context, env pattern.Environment, end pattern.RunEnd) error {
	about, err := readSubject(end.Scanned)
	if err != nil {
		return err
	}
	r, discussion := end.Run, env.Publisher().Discussion
	switch {
	case r.Ending == run.WaitQuestion:
		marker, body := deliver.Question(r, end.Scanned.WorkItem.Digest)
		return discussion.Post(ctx, about.Thread, marker, body)
	case r.AtParentCap && r.Kind == run.KindGoal:
		const format = "Pawl has pushed nothing, because the goal's cap is spent. What is left is for a maintainer, " +
			"or for `%s resume %s --budget USD`."
		spent := newRemark(deliver.CauseCap, []string{string(r.ID)}, fmt.Sprintf(format, text.Program, r.ID))
		return discussion.Post(ctx, about.Thread, spent.marker, spent.body)
	case r.Outcome == run.Done && r.URL != "" && r.Steps == 0 && !HasFeedback(end.Scanned):
		return nil // The forge shows the merge commit, and there is no more to say.
	case r.Outcome != run.Done && !r.AwaitsReview() && !end.GaveUp:
		return nil // The run will continue.
	case end.GaveUp && r.Steps == 0 && !HasFeedback(end.Scanned) && !end.Scanned.Merge.NeedsAgent:
		return reportFailedMerge(ctx, env.Publisher(), about.Thread, end)
	}
	if !r.AwaitsReview() {
		if err := discussion.PostReplies(ctx, about.Number, threadReplies(about, end)); err != nil {
			return err
		}
	}
	marker := deliver.Marker{
		Kind:      deliver.MarkerFollowUp,
		Run:       r.ID,
		Step:      r.Interventions,
		Digest:    end.Scanned.WorkItem.Digest,
		Commit:    startOf(end.Scanned),
		Covers:    about.Covers,
		Causes:    about.Causes,
		Unchanged: r.Outcome == run.Done && r.Commit == "",
	}
	r.Report = WithoutReplies(end.Scanned, r.Report)
	return discussion.Post(ctx, about.Thread, marker, describeEnd(r))
}

// reportFailedMerge says once that a merge without an agent has failed. It has cost nothing, so it does not count as a
// follow-up, and is tried again on the target's next commit, which may have fixed the cause.
func reportFailedMerge(ctx context.Context, p *deliver.Publisher, on forge.Thread, end pattern.RunEnd) error {
	head := startOf(end.Scanned)
	failed := newRemark(deliver.CauseBase, []string{string(head)},
		describeFailure(end.Run)+"\n\nPawl tries the merge again when the target has a new commit.")
	if err := p.Discussion.Post(ctx, on, failed.marker, failed.body); err != nil {
		return err
	}
	return p.Records.SetMemo(ctx, failedMergeMemo(end.Scanned.WorkItem.URL), targetVersion(head, end.Scanned.Base.Commit))
}

// WithoutReplies removes the lines for the threads from the report of a follow-up, unless it has nothing else.
// Their numbers mean nothing to a reader.
func WithoutReplies(scanned run.Scanned, report string) string {
	if about, _ := readSubject(scanned); scanned.WorkItem.IsFollowUp && about.Threads != nil {
		_, rest := pattern.ReadNotes(report, len(about.Threads), toolchain.Files{})
		return cmp.Or(rest, report)
	}
	return report
}

// threadReplies returns the agent's line about each thread, with what Pawl itself knows to have changed.
func threadReplies(about subject, end pattern.RunEnd) (replies []deliver.Reply) {
	r := end.Run
	notes := map[int]pattern.Note{}
	if r.Outcome == run.Done {
		for _, report := range end.Reports { // A repair may have changed what was true of a thread.
			later, _ := pattern.ReadNotes(report.Text, len(about.Threads), toolchain.Files{})
			maps.Copy(notes, later)
		}
	}
	for i, thread := range about.Threads {
		said := notes[i].Text
		if said == "" && r.Outcome == run.Done {
			said = text.TruncateMarkdown(r.Report, 1000)
		}
		replies = append(replies, deliver.Reply{
			To:     thread,
			Marker: deliver.Marker{Kind: deliver.MarkerReply, Run: r.ID, Step: r.Interventions, Covers: []string{thread.ID}},
			Body:   said + "\n\n" + describeEffect(r, thread, end.Changed),
		})
	}
	return replies
}

func describeEffect(r run.Run, thread forge.Comment, changed []string) string {
	switch {
	case r.Outcome != run.Done:
		return describeFailure(r)
	case r.URL == "":
		return describeNoPush(r)
	case slices.Contains(changed, thread.Path):
		return fmt.Sprintf("Pawl pushed %s, which changes this file.", r.Commit)
	default:
		return fmt.Sprintf("Pawl pushed %s, which does not change this file.", r.Commit)
	}
}

// describeNoPush is for a run that is done. Its report may tell of a change that is only on a local branch.
func describeNoPush(r run.Run) string {
	if r.Branch == "" {
		return "Pawl pushed nothing."
	}
	return fmt.Sprintf("Pawl pushed nothing, because the pull request changed while it worked. "+
		"Its change is on the local branch %s.", text.CodeSpan(r.Branch))
}

func describeFailure(r run.Run) string {
	return fmt.Sprintf("Pawl pushed nothing, because its follow-up ended as %s: %s",
		r.Ending, text.EscapeMarkdown(text.FirstLine(r.Detail, 300)))
}

// describeEnd returns the comment that tells a pull request's reviewers how a follow-up ended.
func describeEnd(r run.Run) string {
	var reply string
	switch {
	case r.AwaitsReview():
		reply = fmt.Sprintf("Pawl has pushed nothing yet: %s. To push it, run `%s approve %s`.",
			text.EscapeMarkdown(r.Detail), text.Program, r.ID)
	case r.Outcome != run.Done:
		reply = describeFailure(r) + "\n\nPawl does not try this again, so it is left for a maintainer."
	case r.URL == "":
		reply = describeNoPush(r) + "\n\n" + r.Report
	default:
		report := text.TruncateMarkdown(r.Report, 20_000)
		if r.Proof.IsAboutSource() {
			report = proof.Markdown(*r.Proof) + "\n\n" + report
		}
		reply = fmt.Sprintf("Pawl pushed %s.\n\n%s\n\n%s", r.Commit, report, deliver.Verification(r))
	}
	footer := fmt.Sprintf("\n\nPawl changes a pull request at most %d times.", maxFollowUps)
	return text.TruncateMarkdown(reply, 40_000) + footer
}

// Answer implements [pattern.Commenter].
func (Pattern) Answer(
	ctx context.Context, publisher *deliver.Publisher, asker run.ID, scanned run.Scanned,
) (string, error) {
	about, err := readSubject(scanned)
	if err != nil {
		return "", err
	}
	comments, err := publisher.Discussion.Comments(ctx, about.Thread)
	c := deliver.ReadConversation(comments)
	if err != nil || c.Asker != asker || c.Replies == nil {
		return "", err
	}
	pull, err := publisher.Tracker.Last(ctx, scanned.WorkItem.ID)
	if err != nil || !pull.Remote.Open || pull.ChangedByUser() {
		return "", err
	}
	return joinReplies(c.Replies), nil
}
