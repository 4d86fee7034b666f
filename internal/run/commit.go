package run

// CommitStyle says how the delivered commits are written.
type CommitStyle struct {
	// Prefix starts the subject, as in "fix: ".
	Prefix string `json:"prefix,omitempty"`
	// Author is empty for the default, which is [AuthorPawl].
	Author CommitAuthor `json:"author,omitempty"`
	// Sign means that the commits are signed with the user's key.
	Sign bool `json:"sign,omitempty"`
}

// CommitAuthor says whose name a delivered commit has.
type CommitAuthor string

// The authors.
const (
	AuthorPawl CommitAuthor = "pawl"
	AuthorUser CommitAuthor = "user"
)
