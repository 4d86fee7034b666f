package forge

import "fmt"

// ObstacleKind says what causes an [Obstacle].
type ObstacleKind int

// The kinds of obstacle.
const (
	// MissingRight is something that the token may not do.
	MissingRight ObstacleKind = iota
	// BranchRule is a rule of the repository.
	BranchRule
	// SignatureRule is a rule that is in the way only if Pawl does not sign its commits.
	SignatureRule
)

// SampleBranch stands for the branches that Pawl pushes, when a forge is asked for their rules.
const SampleBranch = "pawl/sample"

// Obstacle is something on a forge that will keep Pawl from doing a part of its work.
type Obstacle struct {
	Kind ObstacleKind
	// Text names the obstacle, and says what follows from it.
	Text string
}

// Obstacles is a list that an adapter adds to.
type Obstacles []Obstacle

// AddIf adds an obstacle if it is present.
func (o *Obstacles) AddIf(present bool, kind ObstacleKind, format string, args ...any) {
	if present {
		*o = append(*o, Obstacle{kind, fmt.Sprintf(format, args...)})
	}
}

// AddApprovals adds the rule that a branch requires a number of approvals, unless that is zero.
func (o *Obstacles) AddApprovals(branch string, count int) {
	o.AddIf(count > 0, BranchRule, "%s requires approving reviews (%d), so a loop at L3 waits for them", branch, count)
}

// AddSignatures adds the rule that a branch requires signed commits, if it does.
func (o *Obstacles) AddSignatures(branch string, required bool) {
	o.AddIf(required, SignatureRule, "%s requires signed commits: set `commit: {sign: true}`", branch)
}

// AddResolution adds the rule that a branch requires resolved conversations, if it does.
func (o *Obstacles) AddResolution(branch string, required bool) {
	o.AddIf(required, BranchRule, "%s requires resolved conversations, and Pawl resolves none", branch)
}

// AddQueue adds the rule that a branch is merged through a queue, if it is. name is the forge's word for the queue.
func (o *Obstacles) AddQueue(branch, name string, required bool) {
	o.AddIf(required, BranchRule, "%s has a %s, so a loop at L3 adds its pull requests to that", branch, name)
}

// AddReadOnly adds that the token's account may not push, if that is so.
func (o *Obstacles) AddReadOnly(readOnly bool) {
	o.AddIf(readOnly, MissingRight,
		"the token's account may not push to this repository, so Pawl needs a fork for pull requests, and merges none")
}
