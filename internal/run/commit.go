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

// WorkReport is what an agent said at the end of one iteration.
type WorkReport struct {
	Text string
	// Repair is true if the iteration followed a failed gate or eval.
	Repair bool
}

// Committed records a commit that would differ if it were made again, because it has the user's name or signature.
// It is recorded before the commit is delivered.
type Committed struct {
	// Inputs is a digest of the commit's parent, files and message.
	Inputs string `json:"inputs"`
	Commit Commit `json:"commit"`
}
