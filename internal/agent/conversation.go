package agent

import (
	"slices"
	"strings"

	"pawl/internal/model"
	"pawl/internal/run"
)

// bytesPerToken is for judging how full the window is. No money depends on it.
const bytesPerToken = 4

// conversation is where a task stands. It is made by applying the task's facts
// in order and in no other way, so the ledger alone can rebuild it.
type conversation struct {
	round, step int
	system      string
	// turns are those of this round. The last has no reply yet.
	turns []model.Turn
	// size is the round's length in tokens, and tokens the task's total.
	size, tokens int64
	// said is the model's last text, and cutOffs counts the last replies that were not whole.
	said       string
	cutOffs    int
	checkpoint run.Commit
}

func (c *conversation) apply(fact run.Fact) {
	c.turns = slices.Clone(c.turns)
	last := len(c.turns) - 1
	switch f := fact.(type) {
	case run.RoundBegan:
		c.round, c.system, c.turns = c.round+1, f.System, []model.Turn{{Text: f.Prompt}}
		c.size = estimate(f.System) + estimate(f.Prompt)
	case run.Told:
		c.turns[last].Text = strings.TrimSpace(c.turns[last].Text + "\n\n" + f.Text)
		c.size += estimate(f.Text)
	case run.Faulted:
		c.tokens += f.Bill.Tokens.Total()
	case run.Replied:
		c.turns[last].Reply = &f.Reply
		c.turns = append(c.turns, model.Turn{})
		c.applyReply(f)
	case run.Stepped:
		c.turns[last].Results, c.checkpoint = f.Results, f.Checkpoint
		for _, result := range f.Results {
			c.size += estimate(result.Output)
		}
	}
}

func (c *conversation) applyReply(f run.Replied) {
	c.step++
	c.tokens += f.Bill.Tokens.Total()
	if c.size += estimate(string(f.Native)); !f.Bill.Estimated {
		c.size = f.Bill.Tokens.Total()
	}
	if f.Stop != run.StopEndTurn && f.Stop != run.StopToolUse {
		c.cutOffs++
		return
	}
	c.cutOffs = 0
	if !blank(f.Text) {
		c.said = strings.TrimSpace(f.Text)
	}
}

func estimate(s string) int64 { return int64(len(s) / bytesPerToken) }

func blank(s string) bool { return strings.TrimSpace(s) == "" }
