package query

import (
	"context"

	"pawl/internal/home"
	"pawl/internal/skill"
)

// Skills returns the user's skills, and those of the session's repository if there is one. The result is never nil.
func Skills(ctx context.Context, s *home.Session) []skill.Found {
	var root string
	if repo, err := s.Repo(ctx); err == nil {
		root = repo.Root
	}
	return append([]skill.Found{}, skill.Find(root, s.Home.Env["HOME"])...)
}
