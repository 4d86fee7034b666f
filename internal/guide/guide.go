// Package guide finds a repository's instructions for agents: the AGENTS.md or CLAUDE.md of each folder, and the files
// that those import with @path.
package guide

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"pawl/internal/text"
)

// The limits are in bytes. Every request of a task pays for the guides, and most guides of folders will not apply to it.
const (
	// MaxRoot is how much of the root's guide is given.
	MaxRoot   = 32 << 10
	maxNested = 16 << 10
	// MaxTotal is the largest useful budget.
	MaxTotal = 64 << 10
)

const (
	// maxDepth is how many imports may follow one another, as in Claude Code.
	maxDepth = 5
	// maxReads bounds the time that loading takes, and maxListed the list of files that are left out.
	maxReads, maxListed = 40, 40
)

// names are those of a folder's guide, in lower case. The first that is not blank counts.
var names = []string{"agents.md", "claude.md"}

// foreignFolders hold other projects' files, whose guides are not the repository's instructions.
var foreignFolders = []string{"vendor", "node_modules", "third_party", "testdata", "fixtures"}

// Commit is where guides come from.
type Commit struct {
	Paths iter.Seq[string]
	Has   func(path string) bool
	// Read returns the text of a file, or nothing for any other kind of entry.
	Read func(path string) (string, error)
}

// File is a guide, or a file that one imports.
type File struct {
	Path, Text string
	// Folder is where it applies.
	Folder string
}

// Set is what an agent is given.
type Set struct {
	Files []File
	// Omitted names the files for which there was no room, and Clipped the root's guide if it was shortened.
	Omitted []string
	Clipped string
}

// Load returns the guides of a commit. The root's guide is always included. Its imports come next, and then the guides
// of other folders, while all fit in budget bytes: first those whose folder the task names, then those nearest the root.
func Load(commit Commit, task string, budget int) (Set, error) {
	l := loader{commit: commit, room: budget, seen: map[string]bool{}}
	candidates := byFolder(commit.Paths)
	if err := l.addRoot(candidates["."]); err != nil {
		return Set{}, err
	}
	delete(candidates, ".")
	l.room = min(l.room, maxNested)
	for _, folder := range inOrder(candidates, task) {
		if err := l.addFirst(candidates[folder], folder); err != nil {
			return Set{}, err
		}
	}
	return l.set, nil
}

// byFolder returns the paths that may be each folder's guide, in order of preference.
func byFolder(paths iter.Seq[string]) map[string][]string {
	found := map[string][]string{}
	for file := range paths {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, path.Base(file)) }) {
			continue
		}
		folder := path.Dir(file)
		if folder == ".claude" {
			folder = "."
		}
		if !slices.ContainsFunc(strings.Split(folder, "/"), func(s string) bool { return slices.Contains(foreignFolders, s) }) {
			found[folder] = append(found[folder], file)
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

func inOrder(candidates map[string][]string, task string) []string {
	var named, others []string
	for folder := range candidates {
		if strings.Contains(task, folder) {
			named = append(named, folder)
		} else {
			others = append(others, folder)
		}
	}
	nearest := func(a, b string) int { return cmp.Or(depth(a)-depth(b), strings.Compare(a, b)) }
	slices.SortFunc(named, nearest)
	slices.SortFunc(others, nearest)
	return append(named, others...)
}

// loader gathers a set within its limits.
type loader struct {
	commit      Commit
	set         Set
	room, reads int
	seen        map[string]bool
}

func (l *loader) addRoot(candidates []string) error {
	for _, name := range candidates {
		content, err := l.read(name)
		if err != nil {
			return err
		}
		if len(content) > MaxRoot {
			l.set.Clipped, content = name, text.Clip(content, MaxRoot)
		}
		if content != "" {
			return l.include(File{Path: name, Text: content, Folder: "."}, 0)
		}
	}
	return nil
}

// addFirst adds the first of a folder's candidates that is not blank.
func (l *loader) addFirst(candidates []string, folder string) error {
	for _, name := range candidates {
		if blank, err := l.add(name, folder, 0); !blank || err != nil {
			return err
		}
	}
	return nil
}

// add includes a file if there is room, and else lists it. A file is never shortened, since the agent can read it.
func (l *loader) add(name, folder string, hops int) (blank bool, err error) {
	if l.seen[name] {
		return false, nil
	}
	if l.reads < maxReads && hops <= maxDepth {
		content, err := l.read(name)
		if content == "" || err != nil {
			return true, err
		}
		if len(content) <= l.room {
			return false, l.include(File{Path: name, Text: content, Folder: folder}, hops)
		}
	}
	l.seen[name], l.set.Omitted = true, append(l.set.Omitted, name)
	return false, nil
}

// read returns a file's text without the space around it, and nothing for a binary file.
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

func (l *loader) include(file File, hops int) error {
	var imported []string
	imported, file.Text = imports(file.Path, file.Text, l.commit.Has)
	l.set.Files, l.room = append(l.set.Files, file), l.room-len(file.Text)
	for _, name := range imported {
		if _, err := l.add(name, file.Folder, hops+1); err != nil {
			return err
		}
	}
	return nil
}

// String returns the set as a model is given it.
func (s Set) String() string {
	var parts []string
	for _, file := range s.Files {
		scope := ""
		if file.Folder != "." {
			scope = fmt.Sprintf(" only-for=%q", file.Folder+"/")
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
