// Package instructions finds a repository's instructions for agents, which it calls guides: each directory's AGENTS.md,
// the files and rules that other agents read in its place, and the files that those import.
package instructions

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"pawl/internal/glob"
	"pawl/internal/text"
)

// These limits are in bytes. Every request of a task pays for the guides, and most nested guides do not apply to it.
const (
	// MaxRoot is how much of the root's first guide is included.
	MaxRoot = 32 << 10
	// maxNested is the total size of the guides that are included from other directories.
	maxNested = 16 << 10
	// MaxTotal is the largest useful budget.
	MaxTotal = 64 << 10
)

const (
	// maxListed is how many omitted files are listed for the agent.
	maxListed = 40
	// maxScopeWidth limits what the agent is told about when a file applies.
	maxScopeWidth = 160
)

// Commit gives access to the files of the commit that guides are loaded from.
type Commit struct {
	Paths iter.Seq[string]
	Has   func(path string) bool
	// Read returns the text of a file, or "" for any other kind of entry.
	Read func(ctx context.Context, path string) (string, error)
}

// File is a guide, or a file that a guide imports.
type File struct {
	Path string
	// Text is empty for a file that is omitted.
	Text string

	// dir is the directory to which the file applies.
	dir string
	// globs, if set, match the only files to which the file applies.
	globs []string
	// topic, if set, says when the agent should read the file.
	topic string
	// isRule means that the file has front matter, which is not part of its text.
	isRule bool
}

// scope describes when the file applies. It returns "" for a file that always applies.
func (f File) scope() string {
	switch {
	case f.globs != nil:
		return text.FirstLine(strings.Join(f.globs, ", "), maxScopeWidth)
	case f.topic != "":
		return text.FirstLine(f.topic, maxScopeWidth)
	case f.dir != ".":
		return f.dir + "/"
	default:
		return ""
	}
}

// appliesTo reports whether work on a path makes the file apply.
func (f File) appliesTo(path string) bool {
	if f.globs != nil {
		return glob.Match(f.globs, path)
	}
	return f.topic == "" && strings.HasPrefix(path+"/", f.dir+"/")
}

// Set holds the guides that an agent gets.
type Set struct {
	// Files are the guides that the agent starts with.
	Files []File
	// Omitted lists the files that do not apply to all work, or for which there was no room.
	Omitted []File
	// Clipped is the path of the root's guide if that guide was shortened.
	Clipped string

	commit Commit
	budget int
}

// Load returns the guides of a commit. The root's first guide is always included. Its imports and the root's other
// guides come next, and then the guides of other directories, for as long as they fit in budget bytes. Directories that
// the task mentions come first, followed by the directories nearest to the root.
func Load(ctx context.Context, commit Commit, task string, budget int) (Set, error) {
	l := newLoader(commit, budget)
	var named, others []source
	for _, s := range findSources(commit.Paths) {
		switch {
		case s.dir == ".":
			if err := l.addSource(ctx, s); err != nil {
				return Set{}, err
			}
		case strings.Contains(task, s.dir):
			named = append(named, s)
		default:
			others = append(others, s)
		}
	}
	l.room = min(l.room, maxNested)
	for _, s := range slices.Concat(named, others) {
		if err := l.addSource(ctx, s); err != nil {
			return Set{}, err
		}
	}
	return l.set, nil
}

// For returns the paths of the omitted guides that apply to work on any of the given paths.
func (s Set) For(paths []string) []string {
	var names []string
	for _, file := range s.Omitted {
		if slices.ContainsFunc(paths, file.appliesTo) {
			names = append(names, file.Path)
		}
	}
	return names
}

// Render formats the named omitted guides, with their imports, for an agent that already has the set's files.
func (s Set) Render(ctx context.Context, names []string) (string, error) {
	l := newLoader(s.commit, s.budget)
	for _, file := range s.Files {
		l.seen[file.Path] = true
	}
	for _, file := range s.Omitted {
		if slices.Contains(names, file.Path) {
			if err := l.add(ctx, file, 0); err != nil {
				return "", err
			}
		}
	}
	return l.set.String(), nil
}

// String formats the set for the system prompt.
func (s Set) String() string {
	var parts []string
	for _, file := range s.Files {
		scope := file.scope()
		if scope != "" {
			scope = fmt.Sprintf(" only-for=%q", scope)
		}
		parts = append(parts, fmt.Sprintf("<guide path=%q%s>\n%s\n</guide>", file.Path, scope, file.Text))
	}
	if len(s.Omitted) > 0 {
		parts = append(parts, "These are guides too. Read each before work that it concerns:")
	}
	for _, file := range s.Omitted[:min(len(s.Omitted), maxListed)] {
		line := fmt.Sprintf("- %q", file.Path)
		if scope := file.scope(); !strings.HasPrefix(file.Path, scope) {
			line += " for " + text.FirstLine(scope, maxScopeWidth)
		}
		parts = append(parts, line)
	}
	if more := len(s.Omitted) - maxListed; more > 0 {
		parts = append(parts, fmt.Sprintf("There are %d more, so look for AGENTS.md or CLAUDE.md where you work.", more))
	}
	return strings.Join(parts, "\n")
}
