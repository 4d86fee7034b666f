package forge

import "strings"

// Fork says where the token's account pushes its branches.
type Fork struct {
	// IsNeeded means that the account may not push to the repository itself.
	IsNeeded bool
	// Project is the path of the account's fork. It is empty if none is needed, or if there is none yet.
	Project string
}

// QualifiedBranch returns Branch as GitHub and Gitea name it in a new pull request, with the owner of its fork.
func (p Pull) QualifiedBranch() string {
	if owner, _, isFork := strings.Cut(p.Fork, "/"); isFork {
		return owner + ":" + p.Branch
	}
	return p.Branch
}
