package mining

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/bench"
	"pawl/internal/git"
	"pawl/internal/proof"
	"pawl/internal/run"
)

const (
	// maxCommits limits how far back the history is read.
	maxCommits = 20_000
	// maxBroken is the number of commits in a row whose tests cannot run at which mining stops. Older commits seldom
	// do better.
	maxBroken = 8
	// maxMergedMessages limits the commits whose messages describe a merge.
	maxMergedMessages = 10
)

var revertMessage = regexp.MustCompile(`(?i)\Arevert\b|this reverts commit`)

// History examines the history of a commit, newest first, until it has come across limit tasks.
func (m *Miner) History(ctx context.Context, tip run.Commit, limit int) error {
	store := m.Lab.Store()
	history, err := store.History(ctx, tip, maxCommits)
	if err != nil {
		return err
	}
	mainline, broken := tip, 0
	// merged holds the commits of the pull requests that are tasks as a whole.
	merged := map[run.Commit]bool{}
	for _, entry := range history {
		isMainline := entry.Commit == mainline
		if isMainline && len(entry.Parents) > 0 {
			mainline = entry.Parents[0]
		}
		// Any other merge only brings a branch up to date.
		if len(entry.Parents) == 0 || merged[entry.Commit] || len(entry.Parents) > 1 && !isMainline {
			continue
		}
		if len(m.found.Tasks) >= limit {
			return nil
		}
		o, err := m.consider(ctx, entry.Commit.Short(), m.found.Rejected, func() (bench.Task, error) {
			return m.examineCommit(ctx, entry)
		})
		if err != nil {
			return err
		}
		switch {
		case o.reason == "" && len(entry.Parents) > 1:
			commits, err := store.History(ctx, entry.Commit, maxCommits, entry.Parents[0])
			if err != nil {
				return err
			}
			for _, c := range commits {
				merged[c.Commit] = true
			}
			broken = 0
		case o.reason == "", o.reason == bench.NothingFails:
			broken = 0
		case o.detail != "" && (o.reason == bench.SetupFails || o.reason == bench.TestsFail):
			if broken++; broken == maxBroken {
				m.note("Mining has stopped, because the tests of %d commits in a row cannot run. In %s, %s\n"+
					"Once that is fixed, mine with --again. To try older commits, mine again without it.",
					maxBroken, entry.Commit.Short(), o.detail)
				return nil
			}
		}
	}
	return nil
}

func (m *Miner) examineCommit(ctx context.Context, entry git.HistoryEntry) (bench.Task, error) {
	t := bench.Task{
		ID: entry.Commit.Short(), Commit: entry.Commit, Base: entry.Parents[0], Origin: bench.Mined, Date: entry.Date,
		Text: entry.Message,
	}
	if revertMessage.MatchString(entry.Message) {
		return t, bench.Reject(bench.Revert, "the history has its answer")
	}
	parts, err := m.inspect(ctx, t)
	if err != nil {
		return t, err
	}
	if len(entry.Parents) > 1 {
		commits, err := m.Lab.Store().History(ctx, entry.Parents[1], maxMergedMessages, t.Base)
		if err != nil {
			return t, err
		}
		for _, c := range slices.Backward(commits) {
			if message := strings.TrimSpace(c.Message); !strings.Contains(t.Text, message) {
				t.Text += "\n\n" + message
			}
		}
	}
	m.useIssue(ctx, &t, parts)
	return m.examine(ctx, t, parts)
}

// useIssue replaces a task's text with that of its issue, if there is one that says enough.
func (m *Miner) useIssue(ctx context.Context, t *bench.Task, parts proof.Parts) {
	if m.Issues == nil {
		return
	}
	issue, err := linkedIssue(ctx, m.Issues, t.Text)
	if err != nil && ctx.Err() == nil {
		m.note("The forge could not be asked, so the texts are the messages of commits: %s", err)
		m.Issues = nil
	}
	// The number of an issue that is newer than its fix was meant for another repository, such as the one forked.
	written := issue.Title + "\n\n" + issue.Body
	if err == nil && !issue.Created.After(t.Date) && !saysTooLittle(withoutAnswer(written, parts.Sources)) {
		t.Text, t.Issue = written, issue.URL
	}
}
