package instructions

import (
	"cmp"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/frontmatter"
	"pawl/internal/glob"
)

// guideNames are the paths of a directory's guides in lower case, in the order in which they are included.
var guideNames = []string{
	overrideName, "agents.md", "claude.md", ".claude/claude.md", "claude.local.md", "gemini.md",
	".github/copilot-instructions.md", ".cursorrules", ".windsurfrules", ".clinerules", ".junie/guidelines.md",
}

// overrideName is the guide with which Codex replaces the AGENTS.md next to it.
const overrideName = "agents.override.md"

// thirdPartyDirs hold other projects' files, whose guides are not the repository's instructions.
var thirdPartyDirs = []string{"vendor", "node_modules", "third_party", "testdata", "fixtures"}

// A ruleFormat is one agent's directory of rules. A rule is a guide whose front matter says when it applies.
type ruleFormat struct {
	dir, suffix string
	when        func(frontmatter.Fields) condition
}

var ruleFormats = []ruleFormat{
	{".claude/rules/", ".md", pathsCondition},
	{".github/instructions/", ".instructions.md", copilotCondition},
	{".cursor/rules/", ".mdc", cursorCondition},
	{".cursor/rules/", ".md", cursorCondition},
	{".kiro/steering/", ".md", kiroCondition},
	{".windsurf/rules/", ".md", windsurfCondition},
	{".clinerules/", ".md", pathsCondition},
}

// A condition says when a rule applies. The zero value stands for a rule that only the user may invoke.
type condition struct {
	always bool
	// globs match the files to which the rule applies.
	globs []string
	// topic lets the agent decide whether the rule applies.
	topic string
}

func pathsCondition(f frontmatter.Fields) condition {
	return condition{always: f.List("paths") == nil, globs: f.List("paths")}
}

func copilotCondition(f frontmatter.Fields) condition {
	isCodingAgent := func(name string) bool { return name == "coding-agent" || name == "cloud-agent" }
	if slices.ContainsFunc(f.List("excludeAgent"), isCodingAgent) {
		return condition{}
	}
	return condition{globs: f.List("applyTo"), topic: f.String("description")}
}

func cursorCondition(f frontmatter.Fields) condition {
	return condition{always: f.Bool("alwaysApply"), globs: f.List("globs"), topic: f.String("description")}
}

func kiroCondition(f frontmatter.Fields) condition {
	switch strings.ToLower(f.String("inclusion")) {
	case "", "always":
		return condition{always: true}
	case "filematch":
		return condition{globs: f.List("fileMatchPattern")}
	case "auto":
		return condition{topic: f.String("description")}
	default:
		return condition{}
	}
}

func windsurfCondition(f frontmatter.Fields) condition {
	switch strings.ToLower(f.String("trigger")) {
	case "", "always_on":
		return condition{always: true}
	case "glob":
		return condition{globs: f.List("globs")}
	case "model_decision":
		return condition{topic: f.String("description")}
	default:
		return condition{}
	}
}

// matchesAll matches a glob that does not narrow a rule.
var matchesAll = regexp.MustCompile(`^(\*\*?|\*\*/\*\*?)$`)

// globsFromRoot converts the globs of a rule in dir to patterns from the repository's root. It leaves out those that
// are invalid. As in .gitignore, a glob without a slash matches at any depth.
func globsFromRoot(dir string, globs []string) []string {
	var patterns []string
	for _, written := range globs {
		pattern, err := glob.Parse(written)
		if err != nil {
			continue
		}
		if !strings.Contains(strings.TrimSuffix(written, "/"), "/") {
			pattern = "**/" + pattern
		}
		patterns = append(patterns, path.Join(dir, pattern))
	}
	return patterns
}

// A source is a file that is a guide because of its path.
type source struct {
	path string
	// dir is the directory to which the guide applies.
	dir string
	// rank orders the guides of one directory.
	rank int
	// format is nil unless the guide is a rule.
	format *ruleFormat
}

// findSources returns the guides among paths. The guides of directories nearer to the root come first.
func findSources(paths iter.Seq[string]) []source {
	var sources []source
	overridden := map[string]bool{}
	isThirdParty := func(element string) bool { return slices.Contains(thirdPartyDirs, element) }
	for file := range paths {
		s, ok := asSource(file)
		if ok && !slices.ContainsFunc(strings.Split(s.dir, "/"), isThirdParty) {
			sources = append(sources, s)
			overridden[s.dir] = overridden[s.dir] || strings.EqualFold(path.Base(file), overrideName)
		}
	}
	sources = slices.DeleteFunc(sources, func(s source) bool {
		return overridden[s.dir] && s.format == nil && guideNames[s.rank] == "agents.md"
	})
	slices.SortFunc(sources, func(a, b source) int {
		return cmp.Or(depth(a.dir)-depth(b.dir), cmp.Compare(a.dir, b.dir), a.rank-b.rank, cmp.Compare(a.path, b.path))
	})
	return sources
}

func depth(dir string) int {
	if dir == "." {
		return 0
	}
	return 1 + strings.Count(dir, "/")
}

func asSource(file string) (source, bool) {
	rooted := "/" + file
	dirBefore := func(offset int) string { return cmp.Or(file[:max(0, offset-1)], ".") }
	if strings.Contains(rooted, "/.") {
		for i, format := range ruleFormats {
			if at := strings.Index(rooted, "/"+format.dir); at >= 0 && hasSuffixFold(file, format.suffix) {
				return source{path: file, dir: dirBefore(at), rank: len(guideNames), format: &ruleFormats[i]}, true
			}
		}
	}
	// The search is backward, so that .claude/CLAUDE.md is not taken for the guide of the directory .claude.
	for rank, name := range slices.Backward(guideNames) {
		if hasSuffixFold(rooted, name) && rooted[len(rooted)-len(name)-1] == '/' {
			s := source{path: file, dir: dirBefore(len(file) - len(name)), rank: rank}
			// Below the root, gemini.md is usually documentation about Gemini.
			return s, s.dir == "." || path.Base(file) != "gemini.md"
		}
	}
	return source{}, false
}

func hasSuffixFold(s, suffix string) bool {
	return len(s) > len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
}
