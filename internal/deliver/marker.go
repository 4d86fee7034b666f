package deliver

import (
	"encoding/json"
	"regexp"
	"strings"

	"pawl/internal/run"
)

// MarkerKind says what kind of post a marker belongs to.
type MarkerKind string

// The kinds of post.
const (
	MarkerReport   MarkerKind = "report"
	MarkerPull     MarkerKind = "pull"
	MarkerQuestion MarkerKind = "question"
	MarkerFollowUp MarkerKind = "follow-up"
	// MarkerReply answers a thread of a review.
	MarkerReply MarkerKind = "reply"
	// MarkerRemark tells the reviewers of a pull request what Pawl leaves to them.
	MarkerRemark MarkerKind = "remark"
	// MarkerUnproven says that a run has a change for an issue, which waits for approval.
	MarkerUnproven MarkerKind = "unproven"
	// MarkerAlert announces vulnerabilities on a loop's issue, or says why the issue was reopened.
	MarkerAlert MarkerKind = "alert"
	// MarkerSettled says that Pawl will do nothing more about an issue or a pull request.
	MarkerSettled MarkerKind = "settled"
)

// Cause is a reason why a pull request needs attention.
type Cause string

// The causes.
const (
	CauseReview Cause = "review"
	CauseCI     Cause = "ci"
	// CauseBase means that the target must be merged into the pull request.
	CauseBase Cause = "base"
	// CauseRedBase means that a check fails on the target too.
	CauseRedBase Cause = "red-base"
	// CauseLimit and CauseCap mean that the pull request has had all its follow-ups, or all its money.
	CauseLimit Cause = "limit"
	CauseCap   Cause = "cap"
)

// Marker is an HTML comment at the end of a post, by which Pawl recognizes the post later.
// Forges store it, so its JSON names must not change.
type Marker struct {
	Kind MarkerKind `json:"kind"`
	Loop string     `json:"loop"`
	Run  run.ID     `json:"run,omitempty"`
	// Step distinguishes the posts of one run.
	Step   int    `json:"step,omitempty"`
	WorkID string `json:"work,omitempty"`
	Digest string `json:"digest,omitempty"`
	Patch  string `json:"patch,omitempty"`
	// Worker is as in a [run.Proposal].
	Worker string `json:"worker,omitempty"`
	// Commit is the commit that Pawl pushed last or, for a follow-up, the commit that it started from.
	Commit run.Commit `json:"commit,omitempty"`
	// Title is a digest of the title that Pawl set, and Draft says whether Pawl made the pull request a draft.
	// With these, Pawl can tell its own settings from a maintainer's.
	Title string `json:"title,omitempty"`
	Draft bool   `json:"draft,omitempty"`
	// Unchanged is true for a follow-up that found nothing to change.
	Unchanged bool `json:"idle,omitempty"`
	// Covers lists the comments that a follow-up answers, or the keys of the alerts that a post has announced.
	Covers    []string `json:"covers,omitempty"`
	Withdrawn bool     `json:"withdrawn,omitempty"`
	// Causes says what a follow-up or a remark is about.
	Causes []Cause `json:"causes,omitempty"`
	// Lines has a short digest of each line that Pawl wrote in a body that it rewrites, so that it can tell a
	// person's lines.
	Lines string `json:"lines,omitempty"`
}

func (m Marker) String() string {
	data, _ := json.Marshal(m) // Every field can be encoded, and the encoder escapes ">".
	return "<!-- pawl " + string(data) + " -->"
}

// markerLine matches only at the start of a line, so it does not match in a quotation.
// A model's text is escaped so that it cannot contain such a line outside a code block.
var markerLine = regexp.MustCompile(`(?m)^<!-- pawl (\{.*\}) -->\s*$`)

// splitAtMarker returns the last marker of a body, and the text above and below it. A maintainer may have added
// text below.
func splitAtMarker(body string) (marker Marker, above, below string) {
	all := markerLine.FindAllStringSubmatchIndex(body, -1)
	if all == nil {
		return marker, body, ""
	}
	at := all[len(all)-1]
	if json.Unmarshal([]byte(body[at[2]:at[3]]), &marker) != nil {
		return Marker{}, body, ""
	}
	return marker, strings.TrimSpace(body[:at[0]]), strings.TrimSpace(body[at[1]:])
}

// readMarker returns the marker of a body, and the body without it.
func readMarker(body string) (marker Marker, rest string) {
	marker, above, below := splitAtMarker(body)
	return marker, strings.TrimSpace(above + "\n\n" + below)
}
