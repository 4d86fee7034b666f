package instructions

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/frontmatter"
	"pawl/internal/text"
)

const (
	// maxDepth is how long a chain of imports may be. Claude Code has the same limit.
	maxDepth = 5
	// maxReads limits the number of files that are read, and so the time that loading takes.
	maxReads = 40
	// maxRuleReads is a separate limit for rules, because only its front matter says when a rule applies.
	maxRuleReads = 100
)

// title matches a first line that is a heading. Copies of a guide for several agents often differ only there.
var title = regexp.MustCompile(`^# .*\n`)

// loader builds a set within the limits.
type loader struct {
	set Set
	// room is the number of bytes that can still be included.
	room             int
	reads, ruleReads int
	// seen holds the paths of the files that have been included, omitted or found to add nothing.
	seen map[string]bool
	// texts holds what has been included.
	texts map[scopedText]bool
}

type scopedText struct{ scope, text string }

func newLoader(commit Commit, budget int) *loader {
	return &loader{
		set:   Set{commit: commit, budget: budget},
		room:  budget,
		seen:  map[string]bool{},
		texts: map[scopedText]bool{},
	}
}

func (l *loader) addSource(ctx context.Context, s source) error {
	file := File{Path: s.path, dir: s.dir, isRule: s.format != nil}
	switch {
	case l.seen[s.path], l.isReplaced(s):
		return nil
	case file.isRule:
		return l.addRule(ctx, file, s.format)
	case s.dir == "." && len(l.set.Files) == 0:
		return l.addFirst(ctx, file)
	default:
		return l.add(ctx, file, 0)
	}
}

// isReplaced reports whether a source is a CLAUDE.md next to an AGENTS.md that is included. Such a file holds what only
// Claude Code should be told, unless the AGENTS.md imports it.
func (l *loader) isReplaced(s source) bool {
	isAgentsFile := func(f File) bool { return strings.EqualFold(f.Path, path.Join(s.dir, "agents.md")) }
	return strings.EqualFold(s.path, path.Join(s.dir, "claude.md")) && slices.ContainsFunc(l.set.Files, isAgentsFile)
}

// addFirst includes the root's first guide, even if there is no room.
func (l *loader) addFirst(ctx context.Context, file File) (err error) {
	l.reads++
	if _, file.Text, err = l.read(ctx, file); err != nil {
		return err
	}
	if len(file.Text) > MaxRoot {
		l.set.Clipped = file.Path
		file.Text = text.TruncateMiddle(file.Text, MaxRoot)
	}
	l.room = max(l.room, len(file.Text))
	return l.include(ctx, file, 0)
}

// addRule includes a rule that always applies, and lists one that applies to some files or to a topic.
func (l *loader) addRule(ctx context.Context, file File, format *ruleFormat) error {
	if l.ruleReads++; l.ruleReads > maxRuleReads {
		file.topic = "what its front matter says"
		l.omit(file)
		return nil
	}
	header, body, err := l.read(ctx, file)
	if body == "" || err != nil {
		return err
	}
	when := format.when(frontmatter.Parse(header))
	if when.always || slices.ContainsFunc(when.globs, matchesAll.MatchString) {
		file.Text = body
		return l.include(ctx, file, 0)
	}
	// A rule that only the user may invoke is not marked as seen, because a guide may still import it.
	if file.globs, file.topic = globsFromRoot(file.dir, when.globs), when.topic; file.globs != nil || file.topic != "" {
		l.omit(file)
	}
	return nil
}

// add reads a file and includes it. hops is the number of imports that led to the file.
func (l *loader) add(ctx context.Context, file File, hops int) (err error) {
	if l.seen[file.Path] {
		return nil
	}
	if l.reads >= maxReads || hops > maxDepth {
		l.omit(file)
		return nil
	}
	l.reads++
	if _, file.Text, err = l.read(ctx, file); err != nil {
		return err
	}
	return l.include(ctx, file, hops)
}

// read returns a rule's front matter, and a file's text without surrounding white space. A binary file has no text.
func (l *loader) read(ctx context.Context, file File) (header, body string, err error) {
	body, err = l.set.commit.Read(ctx, file.Path)
	if err != nil {
		return "", "", fmt.Errorf("reading the guide %s: %w", file.Path, err)
	}
	if strings.ContainsRune(body, 0) {
		return "", "", nil
	}
	if file.isRule {
		header, body, _ = frontmatter.Split(body)
	}
	return header, strings.TrimSpace(body), nil
}

// include adds a file to the set, followed by the files that it imports. If there is no room, it lists the file as
// omitted. A file is never shortened, because the agent can read it.
func (l *loader) include(ctx context.Context, file File, hops int) error {
	l.seen[file.Path] = true
	content := scopedText{file.scope(), title.ReplaceAllString(file.Text, "")}
	if file.Text == "" || l.texts[content] {
		return nil
	}
	if len(file.Text) > l.room {
		l.omit(file)
		return nil
	}
	l.texts[content] = true
	l.room -= len(file.Text)
	var imported []string
	imported, file.Text = imports(file, l.set.commit.Has)
	l.set.Files = append(l.set.Files, file)
	for _, name := range imported {
		if err := l.add(ctx, File{Path: name, dir: file.dir, globs: file.globs}, hops+1); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) omit(file File) {
	l.seen[file.Path] = true
	file.Text = ""
	l.set.Omitted = append(l.set.Omitted, file)
}
