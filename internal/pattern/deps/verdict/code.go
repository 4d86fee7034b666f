package verdict

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/git"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// contextLines is how many lines on each side of a cited line count as the code that is cited.
const contextLines = 3

// Code is the commit that verdicts are checked against.
type Code struct {
	tree  git.Tree
	files toolchain.Files
	// imports holds the lines that import or run each name.
	imports map[string][]Place
	// mentions holds the text of all the lines that have each name as a word.
	mentions map[string][]string
	// lines caches the files that have been read.
	lines map[string][]string
}

// ReadCode searches a commit for the code that uses the packages of some subjects.
func ReadCode(
	ctx context.Context, store *git.Store, commit run.Commit, files toolchain.Files, subjects []Subject,
) (*Code, error) {
	tree, err := store.Tree(ctx, commit)
	c := &Code{tree: tree, files: files}
	c.imports, c.mentions, c.lines = map[string][]Place{}, map[string][]string{}, map[string][]string{}
	var names []string
	for _, s := range subjects {
		names = slices.Concat(names, s.Names, s.ParentNames)
	}
	slices.Sort(names)
	if names = slices.Compact(names); err != nil || len(names) == 0 {
		return c, err
	}
	lines, err := store.Search(commit).Grep(ctx, names...)
	isCode := map[string]bool{}
	for _, line := range lines {
		if _, known := isCode[line.Path]; !known {
			isCode[line.Path] = !notCode.MatchString(line.Path)
		}
		if !isCode[line.Path] {
			continue
		}
		for _, name := range names {
			isWord, isImport := uses(line, name)
			if isWord {
				c.mentions[name] = append(c.mentions[name], line.Path+" "+strings.TrimSpace(line.Text))
			}
			if isImport {
				c.imports[name] = append(c.imports[name], Place{Path: line.Path, Line: line.Number})
			}
		}
	}
	return c, err
}

// Uses returns the lines that import or run a subject's package or, if there are none, the packages that bring it in.
func (c *Code) Uses(s Subject) []Place {
	if own := c.importsOf(s.Names); len(own) > 0 {
		return own
	}
	return c.importsOf(s.ParentNames)
}

// importsOf returns the lines that import or run some names. Imports in other files than tests come first.
func (c *Code) importsOf(names []string) []Place {
	var imports, others []Place
	for _, name := range names {
		for _, place := range c.imports[name] {
			if testFile.MatchString(place.Path) || script.MatchString(place.Path) {
				others = append(others, place)
			} else {
				imports = append(imports, place)
			}
		}
	}
	return slices.Compact(append(imports, others...))
}

var (
	// notCode matches documents, and the files that only declare dependencies, which the findings already cover.
	notCode = regexp.MustCompile(`(?i)\.(md|rst|txt|in|adoc|lock|lockfile|sum|mod|map|svg|gradle|gradle\.kts)$|` +
		`(^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|pyproject\.toml|Cargo\.toml|pom\.xml|` +
		`[^/]*\.versions\.toml|renovate\.json5?|dependabot\.ya?ml)$|(^|/)(\.pawl|node_modules|vendor)/`)
	// script matches the files that use a package by running its command.
	script   = regexp.MustCompile(`(?i)\.(sh|ya?ml|ini|cfg|service)$|(^|/)((Docker|Container|Proc|Make)file)[^/]*$`)
	testFile = regexp.MustCompile(`(^|/)(tests?|__tests__|e2e)(/|$)|(^|/)test_[^/]*\.py$|[._](test|spec)\.\w+$`)
	// importLine matches the start of a statement that imports names without quotes.
	importLine = regexp.MustCompile(`^\s*(import|from|(pub(\(\w+\))? )?use|extern crate)\s[^"']*$`)
)

// uses reports whether a line has a name as a word, and whether it imports or runs that package. A name such as "debug"
// is also an ordinary word, so source code must have it in an import, or at the start of a string or of a path in Rust.
func uses(line git.Line, name string) (isWord, isImport bool) {
	isNamePart := func(b byte) bool {
		return b == '_' || b == '-' || b >= '0' && b <= '9' || b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z'
	}
	s := " " + line.Text + " "
	for from := 1; ; {
		i := strings.Index(s[from:], name)
		if i < 0 {
			return isWord, false
		}
		before, after := s[from+i-1], s[from+i+len(name):]
		from += i + 1
		switch {
		case isNamePart(before) || after == "" || isNamePart(after[0]):
		case strings.ContainsRune("\"'`", rune(before)) && strings.ContainsRune("\"'`/.", rune(after[0])),
			strings.HasPrefix(after, "::"), importLine.MatchString(line.Text), script.MatchString(line.Path):
			return true, true
		default:
			isWord = true
		}
	}
}

// usage returns a digest of the code that a verdict rests on, apart from the lines that it cites.
func (c *Code) usage(s Subject, v Verdict) string {
	if v.Rating == Reachable {
		return ""
	}
	var parts []string
	for _, place := range c.importsOf(s.Names) {
		parts = append(parts, place.Path)
	}
	if v.Rating == Unused {
		for _, place := range append(c.importsOf(s.Names), v.Places...) {
			if !notCode.MatchString(place.Path) {
				parts = append(parts, place.Path+" "+c.tree[place.Path].Object)
			}
		}
	}
	// Most files of an application import its framework, so only the lines that name it count.
	for _, name := range s.ParentNames {
		switch v.Rating {
		case Unused:
			parts = append(parts, c.mentions[name]...)
		case Development:
			for _, place := range c.imports[name] {
				parts = append(parts, place.Path)
			}
		default:
		}
	}
	// Another test does not bring a package closer to production.
	if s.IsVulnerability {
		parts = slices.DeleteFunc(parts, func(part string) bool {
			file, _, _ := strings.Cut(part, " ")
			return testFile.MatchString(file)
		})
	}
	slices.Sort(parts)
	return text.Digest(slices.Compact(parts)...)
}

// resolve finds the places that an answer cites, and returns the answer with their full paths.
func (c *Code) resolve(answer string) (resolved string, places []Place, allExist bool) {
	var out strings.Builder
	done, allExist := 0, true
	for _, at := range pattern.FindLocations(answer) {
		file, isMissing := at.Resolve(c.files)
		allExist = allExist && !isMissing
		if file == "" {
			continue
		}
		place := Place{Path: file, Line: at.Line, Context: c.context(file, at.Line)}
		if !slices.Contains(places, place) {
			places = append(places, place)
		}
		if strings.HasSuffix(answer[done:at.Start], "`") && strings.HasPrefix(answer[at.End:], "`") {
			at.Start, at.End = at.Start-1, at.End+1
		}
		out.WriteString(answer[done:at.Start] + place.String())
		done = at.End
	}
	return out.String() + answer[done:], places, allExist
}

// follow returns where some places are now, and the files of those whose code has changed.
func (c *Code) follow(places []Place) (moved []Place, lost []string) {
	for _, place := range places {
		count, found := len(c.read(place.Path)), 0
		for distance := 0; found == 0 && distance <= max(count, place.Line); distance++ {
			for _, line := range []int{place.Line - distance, place.Line + distance} {
				if line >= 1 && line <= count && c.context(place.Path, line) == place.Context {
					found = line
				}
			}
		}
		if place.Line = found; found == 0 {
			lost = append(lost, place.Path)
		}
		moved = append(moved, place)
	}
	return moved, lost
}

// context returns a digest of a line and those around it, without their indentation. In a manifest or a lockfile, the
// lines around it are about other packages.
func (c *Code) context(file string, line int) string {
	lines, around := c.read(file), contextLines
	if notCode.MatchString(file) {
		around = 0
	}
	if line > len(lines) {
		return ""
	}
	return text.Digest(lines[max(0, line-1-around):min(len(lines), line+around)]...)[:16]
}

// read returns the lines of a file, without white space at their ends. A file that cannot be read has none.
func (c *Code) read(file string) []string {
	if _, known := c.lines[file]; !known {
		content, _ := c.files.Read(file)
		var lines []string
		for line := range strings.Lines(content) {
			lines = append(lines, strings.TrimSpace(line))
		}
		c.lines[file] = lines
	}
	return c.lines[file]
}
