package pulls

import (
	"fmt"
	"strings"
	"testing"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/forge/forgetest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// green is a pull request that CI has passed.
type green struct {
	t *testing.T
	merger
	site *forgetest.Site
	pull deliver.Pull
	base run.Base
}

func newGreen(t *testing.T, site *forgetest.Site) green {
	t.Helper()
	m, _, pull := propose(t, site, "Tasks")
	start, err := m.Repo.Fetch(t.Context(), "main")
	testenv.Must(t, err)
	site.Status(string(pull.Commit), "success")
	return green{t, m, site, pull, start.Base}
}

// want checks why the pull request is not ready. An empty reason means that it is.
func (g green) want(reason string) {
	g.t.Helper()
	err := g.checkReady(g.t.Context(), g.pull, g.base)
	if (err == nil) != (reason == "") || !strings.Contains(fmt.Sprint(err), reason) {
		g.t.Errorf("got %v, want %q", err, reason)
	}
}

func onFakes(t *testing.T, test func(green)) {
	t.Helper()
	t.Run("github", func(t *testing.T) { test(newGreen(t, forgetest.GitHub(t))) })
	t.Run("gitlab", func(t *testing.T) { test(newGreen(t, forgetest.GitLab(t))) })
}

func TestACommitEntersAMergeQueueOnce(t *testing.T) {
	onFakes(t, func(g green) {
		g.site.SetPolicy(forgetest.Policy{MergeQueue: true})
		if _, err := g.merge(g.t.Context(), g.pull, g.base); fmt.Sprint(err) != "it is in the merge queue" {
			g.t.Errorf("merging: got %v", err)
		}
		g.want("it is in the merge queue")
		g.site.Dequeue(g.pull.Number)
		g.want("it was removed from the merge queue")
	})
}

func TestWhatLiftsAnObjection(t *testing.T) {
	onFakes(t, func(g green) {
		ctx, thread := g.t.Context(), forge.Thread{Number: g.pull.Number, Pull: true}
		g.site.Review(forgetest.Dev, g.pull.Number, "a", "Why?")
		comments, err := g.Discussion.ReviewsAndComments(ctx, g.pull.Number)
		testenv.Must(g.t, err)
		reply := deliver.Reply{To: comments[0].Comment, Marker: deliver.Marker{Kind: deliver.MarkerReply}, Body: "Because."}
		testenv.Must(g.t, g.Discussion.PostReplies(ctx, g.pull.Number, []deliver.Reply{reply}))
		g.want("dev has commented")
		g.site.Approve(forgetest.Dev, g.pull.Number)
		g.want("")

		// The owner of the token cannot approve.
		g.site.Comment(forgetest.Bot, thread, "Wait.")
		forgetest.NextSecond()
		g.site.Comment(forgetest.Bot, thread, "LGTM, except for the name")
		g.want("bot has commented")
		forgetest.NextSecond()
		g.site.Comment(forgetest.Bot, thread, "lgtm!\r\n")
		g.want("")

		g.site.RequestChanges(forgetest.Ext, g.pull.Number)
		g.want("ext has commented")
	})
}

func TestNothingIsMergedWithTheTokenOfAWorkflow(t *testing.T) {
	g := newGreen(t, forgetest.GitHub(t))
	g.want("")
	g.site.SetPolicy(forgetest.Policy{Token: forgetest.Actions})
	g.Publisher = deliver.New(deliver.Config{Forge: g.site.Adapter(t)})
	g.want("starts no workflow")
}
