package deliver

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"pawl/internal/forge"
	"pawl/internal/run"
)

// MarkKind says what a post is.
type MarkKind string

// The kinds of post.
const (
	MarkReport   MarkKind = "report"
	MarkPull     MarkKind = "pull"
	MarkQuestion MarkKind = "question"
	// MarkSettled says that an issue needs no change, or is parked.
	MarkSettled  MarkKind = "settled"
	MarkFollowUp MarkKind = "follow-up"
)

// Mark is the hidden last line of a post, by which Pawl knows it again. Forges keep it, so its JSON names never change.
type Mark struct {
	Kind MarkKind `json:"kind"`
	Loop string   `json:"loop"`
	Run  run.ID   `json:"run,omitempty"`
	// Step tells one post of a run from the next.
	Step   int    `json:"step,omitempty"`
	Work   string `json:"work,omitempty"`
	Digest string `json:"digest,omitempty"`
	Patch  string `json:"patch,omitempty"`
	// Commit is what Pawl pushed last or, for a follow-up, what it started from.
	Commit run.Commit `json:"commit,omitempty"`
	// Title is a digest of the title that Pawl gave, and Draft whether it made the draft.
	Title string `json:"title,omitempty"`
	Draft bool   `json:"draft,omitempty"`
	// Idle is set for a follow-up that found nothing to change.
	Idle bool `json:"idle,omitempty"`
	// Covers are the comments that a follow-up answers.
	Covers    []string `json:"covers,omitempty"`
	Withdrawn bool     `json:"withdrawn,omitempty"`
}

func (m Mark) String() string {
	data, _ := json.Marshal(m) // It has nothing that does not encode, and > is escaped.
	return "<!-- pawl " + string(data) + " -->"
}

// markLine starts a line, so it does not match in a quotation. Text from a model cannot hold it outside code.
var markLine = regexp.MustCompile(`(?m)^<!-- pawl (\{.*\}) -->\s*$`)

// splitAtMark returns the last mark of a body, and what is above and below it. A person may have written there.
func splitAtMark(body string) (mark Mark, above, below string) {
	all := markLine.FindAllStringSubmatchIndex(body, -1)
	if all == nil {
		return mark, body, ""
	}
	at := all[len(all)-1]
	if json.Unmarshal([]byte(body[at[2]:at[3]]), &mark) != nil {
		return Mark{}, body, ""
	}
	return mark, strings.TrimSpace(body[:at[0]]), strings.TrimSpace(body[at[1]:])
}

// readMark returns the mark of a body, and the body without it.
func readMark(body string) (mark Mark, rest string) {
	mark, above, below := splitAtMark(body)
	return mark, strings.TrimSpace(above + "\n\n" + below)
}

// ownMark returns the mark of a post, if it is Pawl's own: anybody can copy a mark.
func (d *Desk) ownMark(ctx context.Context, author forge.User, body string) (Mark, error) {
	mark, _ := readMark(body)
	if mark.Kind == "" {
		return mark, nil
	}
	if me, err := d.login(ctx); err != nil || !strings.EqualFold(me, author.Login) {
		return Mark{}, err
	}
	return mark, nil
}
