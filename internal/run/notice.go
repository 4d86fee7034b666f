package run

// Notice is a message for the user's webhooks.
type Notice struct {
	// Key is the same for notices about the same thing, so that only the first is sent.
	Key  string     `json:"id"`
	Kind NoticeKind `json:"kind"`
	Repo string     `json:"repo"`
	Loop string     `json:"loop,omitempty"`
	Run  ID         `json:"run,omitempty"`
	// Title is one line.
	Title string `json:"title"`
	Text  string `json:"text"`
	// URL links to the pull request in a notice about a change.
	URL string `json:"url,omitzero"`
}

// NoticeKind says what a notice is about.
type NoticeKind string

// The kinds of notice.
const (
	NoticeFailure   NoticeKind = "failure"
	NoticeViolation NoticeKind = "violation"
	NoticeWaiting   NoticeKind = "waiting"
	NoticeParked    NoticeKind = "parked"
	NoticeBudget    NoticeKind = "budget"
	NoticeLevel     NoticeKind = "level"
	NoticeBaseRed   NoticeKind = "base-red"
	NoticeMissed    NoticeKind = "missed"
	NoticeBroken    NoticeKind = "broken"
	// NoticeVulnerability is about vulnerabilities that a dependency sweep has found for the first time.
	NoticeVulnerability NoticeKind = "vulnerability"
	// NoticeReview, NoticeMerged and NoticeDigest go only to the webhooks that ask for them.
	NoticeReview NoticeKind = "review"
	NoticeMerged NoticeKind = "merged"
	NoticeDigest NoticeKind = "digest"
)
