package served

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/mcplist"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/subagent"
	"pawl/internal/text"
)

var pawlFile = regexp.MustCompile(`(?i)^\.pawl/(config\.ya?ml|loops/[^/]+\.md)$`)

// isDeclaration reports whether a file is one of Pawl's own, or one in which a loop's MCP server or subagent may be
// defined.
func isDeclaration(path string) bool {
	return pawlFile.MatchString(path) || slices.Contains(mcplist.Files(), path) || subagent.IsFile(path)
}

// Read returns the declarations on the default branch of the repository in dir. previous is the last reading, if any.
// If the branch cannot be found, Read returns previous with its Error set.
func Read(ctx context.Context, h *home.Home, dir string, previous Repo) Repo {
	repo, err := project.AuthenticatedRepo(ctx, h.Session(dir, ""))
	if err != nil {
		previous.Error = err.Error()
		return previous
	}
	branch, err := repo.DefaultBranch(ctx)
	if err != nil {
		previous.Error = err.Error()
		return previous
	}
	current := ReadBranch(ctx, h, repo, branch, previous)
	if l, err := h.Ledger(ctx); err == nil && current.Commit != previous.Commit {
		// After an error, other commands only rely on the clone's own refs.
		_ = project.RememberTip(ctx, l, repo.Key, "", current.Commit)
	}
	return current
}

// ReadLocal is like [Read], but does not ask the remote. It reports false if the default branch is not known.
func ReadLocal(ctx context.Context, h *home.Home, dir string, previous Repo) (Repo, bool) {
	repo, err := h.OpenRepo(ctx, dir)
	if err != nil {
		return Repo{}, false
	}
	l, err := h.Ledger(ctx)
	if err != nil {
		return Repo{}, false
	}
	tips, _ := project.KnownTips(ctx, l, repo, "") // The clone's own refs are enough.
	if len(tips) == 0 {
		return Repo{}, false
	}
	return ReadBranch(ctx, h, repo, git.StartPoint{Base: run.Base{Commit: tips[0]}}, previous), true
}

// ReadBranch reads the declarations on a branch, unless the branch has not moved since the previous reading.
func ReadBranch(ctx context.Context, h *home.Home, repo *git.Repo, branch git.StartPoint, previous Repo) Repo {
	r := previous
	r.Key = repo.Key
	r.Root = repo.Root
	r.IsRemote = repo.Origin.Host != ""
	r.Branch = branch.Name
	r.Note = strings.Join(branch.Notes, "\n")
	if err := errors.Join(h.MakeStateDir(), h.HoldDeclarations()); err != nil {
		r.Error = err.Error()
		return r
	}
	// A note means that the remote did not answer. The clone may then be behind the previous reading, so that is kept.
	isCurrent := branch.Commit == previous.Commit || r.Note != ""
	if markRead(previous.Dir) && previous.Error == "" && isCurrent {
		return r
	}

	r.Commit = branch.Commit
	r.Error = ""
	var err error
	if r.Dir, err = copyDeclarations(ctx, h.State(), repo, branch.Commit); err != nil {
		r.Error = err.Error()
		return r
	}
	if r.Config, err = config.LoadRepo(r.Dir); err != nil {
		r.Error = err.Error()
	}
	if r.Dir != previous.Dir {
		r.Loops = nil
		for loop, err := range config.LoadLoops(r.Dir) {
			r.Loops = append(r.Loops, Loop{Loop: loop, Err: err})
		}
	}
	return r
}

// markRead keeps a copy of declarations from being collected, and reports whether the copy exists.
func markRead(dir string) bool { return os.Chtimes(dir, time.Time{}, time.Now()) == nil }

// copyDeclarations writes a commit's declarations to a directory that is named after their content, so that they never
// change during a run.
func copyDeclarations(ctx context.Context, state home.StateDir, repo *git.Repo, commit run.Commit) (string, error) {
	roots := slices.Concat([]string{config.Dir}, mcplist.Files(), subagent.Dirs())
	files, err := repo.ReadFiles(ctx, commit, roots, isDeclaration, config.MaxFileSize)
	if err != nil {
		return "", err
	}
	dir := state.DeclarationsDir(text.Digest(fmt.Sprintf("%q", files)))
	if markRead(dir) {
		return dir, nil
	}
	draft := dir + "." + string(run.NewID())
	if err := os.MkdirAll(draft, 0o700); err != nil {
		return "", err
	}
	if err := disk.WriteFiles(draft, files); err != nil {
		return "", err
	}
	// Another process may have written the same directory in the meantime.
	if err := os.Rename(draft, dir); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return dir, disk.RemoveAll(draft)
}
