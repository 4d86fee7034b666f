// Package instructions finds a repository's instructions for agents: each directory's AGENTS.md or CLAUDE.md, and the
// files that those guides import with @path.
package instructions

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"pawl/internal/text"
)

// These limits are in bytes. Every request of a task pays for the guides, and most nested guides do not apply to it.
const (
	// MaxRoot is how much of the root's guide is included.
	MaxRoot = 32 << 10
	// maxNested is the total size of the guides that are included from other directories.
	maxNested = 16 << 10
	// MaxTotal is the largest useful budget.
	MaxTotal = 64 << 10
)

const (
	// maxDepth is how long a chain of imports may be. Claude Code has the same limit.
	maxDepth = 5
	// maxReads limits the number of files that are read, and so the time that loading takes.
	maxReads = 40
	// maxListed is how many omitted files are listed for the agent.
	maxListed = 40
)

// guideNames are the file names of a guide, in lower case. In each directory, the first file that is not blank counts.
var guideNames = []string{"agents.md", "claude.md"}

// thirdPartyDirs hold other projects' files, whose guides are not the repository's instructions.
var thirdPartyDirs = []string{"vendor", "node_modules", "third_party", "testdata", "fixtures"}

// Commit gives access to the files of the commit that guides are loaded from.
type Commit struct {
	Paths iter.Seq[string]
	Has   func(path string) bool
	// Read returns the text of a file, or "" for any other kind of entry.
	Read func(path string) (string, error)
}

// File is a guide, or a file that a guide imports.
type File struct {
	Path string
	Text string
	// Dir is the directory to which the file applies.
	Dir string
}

// Set holds the guides that an agent gets.
type Set struct {
	Files []File
	// Omitted lists the files for which there was no room.
	Omitted []string
	// Clipped is the path of the root's guide if that guide was shortened.
	Clipped string
}

// Load returns the guides of a commit. The root's guide is always included. Its imports come next, and then the guides
// of other directories, for as long as they fit in budget bytes. Directories that the task mentions come first,
// followed by the directories nearest to the root.
func Load(commit Commit, task string, budget int) (Set, error) {
	l := loader{commit: commit, room: budget, seen: map[string]bool{}}
	candidates := candidatesByDir(commit.Paths)
	if err := l.addRoot(candidates["."]); err != nil {
		return Set{}, err
	}
	delete(candidates, ".")
	l.room = min(l.room, maxNested)
	for _, dir := range byPriority(candidates, task) {
		if err := l.addFirst(candidates[dir], dir); err != nil {
			return Set{}, err
		}
	}
	return l.set, nil
}

// candidatesByDir returns the paths that may be each directory's guide, in order of preference.
func candidatesByDir(paths iter.Seq[string]) map[string][]string {
	found := map[string][]string{}
	for file := range paths {
		if !slices.ContainsFunc(guideNames, func(name string) bool { return strings.EqualFold(name, path.Base(file)) }) {
			continue
		}
		dir := path.Dir(file)
		if dir == ".claude" {
			dir = "."
		}
		isThirdParty := func(element string) bool { return slices.Contains(thirdPartyDirs, element) }
		if !slices.ContainsFunc(strings.Split(dir, "/"), isThirdParty) {
			found[dir] = append(found[dir], file)
		}
	}
	for _, files := range found {
		slices.SortFunc(files, func(a, b string) int {
			return cmp.Or(depth(a)-depth(b), strings.Compare(strings.ToLower(a), strings.ToLower(b)), strings.Compare(a, b))
		})
	}
	return found
}

func depth(file string) int { return strings.Count(file, "/") }

// byPriority returns the directories that the task mentions and then the others, each group sorted by depth.
func byPriority(candidates map[string][]string, task string) []string {
	var named, others []string
	for dir := range candidates {
		if strings.Contains(task, dir) {
			named = append(named, dir)
		} else {
			others = append(others, dir)
		}
	}
	nearest := func(a, b string) int { return cmp.Or(depth(a)-depth(b), strings.Compare(a, b)) }
	slices.SortFunc(named, nearest)
	slices.SortFunc(others, nearest)
	return append(named, others...)
}

// loader builds a set within the limits.
type loader struct {
	commit Commit
	set    Set
	// room is the number of bytes that can still be included.
	room  int
	reads int
	seen  map[string]bool
}

func (l *loader) addRoot(candidates []string) error {
	for _, name := range candidates {
		content, err := l.read(name)
		if err != nil {
			return err
		}
		if len(content) > MaxRoot {
			l.set.Clipped = name
			content = text.TruncateMiddle(content, MaxRoot)
		}
		if content != "" {
			return l.include(File{Path: name, Text: content, Dir: "."}, 0)
		}
	}
	return nil
}

// addFirst adds the first of a directory's candidates that is not blank.
func (l *loader) addFirst(candidates []string, dir string) error {
	for _, name := range candidates {
		if blank, err := l.add(name, dir, 0); !blank || err != nil {
			return err
		}
	}
	return nil
}

// add includes a file if there is room, and otherwise lists it as omitted. A file is never shortened, because the agent
// can read it. hops is the number of imports that led to the file.
func (l *loader) add(name, dir string, hops int) (blank bool, err error) {
	if l.seen[name] {
		return false, nil
	}
	if l.reads < maxReads && hops <= maxDepth {
		content, err := l.read(name)
		if content == "" || err != nil {
			return true, err
		}
		if len(content) <= l.room {
			return false, l.include(File{Path: name, Text: content, Dir: dir}, hops)
		}
	}
	l.seen[name] = true
	l.set.Omitted = append(l.set.Omitted, name)
	return false, nil
}

// read returns a file's text without surrounding white space, or "" for a binary file.
func (l *loader) read(name string) (string, error) {
	l.seen[name] = true
	l.reads++
	content, err := l.commit.Read(name)
	if err != nil {
		return "", fmt.Errorf("reading the guide %s: %w", name, err)
	}
	if strings.ContainsRune(content, 0) {
		return "", nil
	}
	return strings.TrimSpace(content), nil
}

// include adds a file to the set, followed by the files that it imports.
func (l *loader) include(file File, hops int) error {
	var imported []string
	imported, file.Text = imports(file.Path, file.Text, l.commit.Has)
	l.set.Files = append(l.set.Files, file)
	l.room -= len(file.Text)
	for _, name := range imported {
		if _, err := l.add(name, file.Dir, hops+1); err != nil {
			return err
		}
	}
	return nil
}

// String formats the set for the system prompt.
func (s Set) String() string {
	var parts []string
	for _, file := range s.Files {
		scope := ""
		if file.Dir != "." {
			scope = fmt.Sprintf(" only-for=%q", file.Dir+"/")
		}
		parts = append(parts, fmt.Sprintf("<guide path=%q%s>\n%s\n</guide>", file.Path, scope, file.Text))
	}
	if len(s.Omitted) > 0 {
		listed := s.Omitted[:min(len(s.Omitted), maxListed)]
		parts = append(parts, fmt.Sprintf("These are guides too. Read each before work that it concerns: %q", listed))
	}
	if more := len(s.Omitted) - maxListed; more > 0 {
		parts = append(parts, fmt.Sprintf("There are %d more, so look for AGENTS.md or CLAUDE.md where you work.", more))
	}
	return strings.Join(parts, "\n")
}
