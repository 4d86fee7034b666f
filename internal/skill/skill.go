// Package skill finds and reads skills, which are directories with a SKILL.md as in the Agent Skills specification.
// It is as lenient as other programs that read skills, and warns about anything that is not portable.
package skill

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/frontmatter"
	"pawl/internal/run"
	"pawl/internal/text"
)

// These are the directories that hold skills, in order of precedence.
var (
	homeDirs       = []string{".agents/skills", ".claude/skills"}
	repositoryDirs = append(slices.Clip(homeDirs),
		".github/skills", ".codex/skills", ".cursor/skills", ".gemini/skills", ".kiro/skills", ".opencode/skills")
)

// Found is a skill together with its problems. It is printed as JSON, so its JSON names must not change.
type Found struct {
	run.Skill
	// Error says why the skill does not load.
	Error string `json:"error,omitempty"`
	// Warnings do not keep the skill from loading.
	Warnings []string `json:"warnings,omitempty"`
	// HiddenBy is the file of a skill that has the same name and takes precedence.
	HiddenBy string `json:"hidden_by,omitempty"`
	// OnlyIfNamed means that the skill forbids a model to choose it, so a run gets it only if the run names it.
	OnlyIfNamed bool `json:"only_if_named,omitempty"`
}

// usable reports whether a run can use the skill.
func (f Found) usable() bool { return f.Error == "" && f.HiddenBy == "" }

// indexByName returns the index of the first skill with a name, ignoring case, or -1.
func indexByName(found []Found, name string) int {
	return slices.IndexFunc(found, func(f Found) bool { return strings.EqualFold(f.Name, name) })
}

// Find returns the skills in a working tree, followed by the skills in a home directory. Either path may be empty.
func Find(root, home string) (found []Found) {
	for _, top := range []string{root, home} {
		if top == "" {
			continue
		}
		skillDirs := repositoryDirs
		if top == home {
			skillDirs = homeDirs
		}
		for _, skillDir := range skillDirs {
			parent := filepath.Join(top, skillDir)
			entries, _ := os.ReadDir(parent) // The directory usually does not exist.
			for _, entry := range entries {
				f, ok := read(filepath.Join(parent, entry.Name()))
				// One of skillDirs is often a link to the other, so the same file can be found twice.
				if !ok || slices.ContainsFunc(found, func(earlier Found) bool { return earlier.File == f.File }) {
					continue
				}
				// The sandbox can read a skill's directory, so a link must not expose an arbitrary directory.
				dir := filepath.Dir(f.File)
				leavesRepository := top != home && !disk.Within(root, dir)
				if leavesRepository || disk.Within(dir, top) {
					f.Error = "it is a link to " + dir + ", which the sandbox may not read: move the skill into " + parent
				}
				if i := indexByName(found, f.Name); i >= 0 {
					f.HiddenBy = found[i].File
				}
				found = append(found, f)
			}
		}
	}
	return found
}

// Choose returns the skills with the given names or, if names is nil, all usable skills that a model may choose.
// It is an error if a named skill does not exist or does not load.
func Choose(found []Found, names []string) ([]run.Skill, error) {
	var skills []run.Skill
	for _, f := range found {
		named := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, f.Name) })
		if f.usable() && (named || names == nil && !f.OnlyIfNamed) {
			skills = append(skills, f.Skill)
		}
	}
	var errs []error
	for _, name := range names {
		if i := indexByName(found, name); i < 0 {
			errs = append(errs, fmt.Errorf("there is no skill %q: run %s to list the skills", name, text.Command("skills")))
		} else if found[i].Error != "" {
			errs = append(errs, fmt.Errorf("the skill %s does not load: %s: %s", name, found[i].File, found[i].Error))
		}
	}
	return skills, errors.Join(errs...)
}

// Load returns a skill's instructions for a model, after a line that says where the skill's files are.
func Load(s run.Skill) (string, error) {
	source, err := readFile(filepath.Split(s.File))
	if err != nil {
		return "", err
	}
	_, body, _ := frontmatter.Split(source)
	body = strings.ReplaceAll(strings.TrimSpace(body), "${CLAUDE_SKILL_DIR}", filepath.Dir(s.File))
	return fmt.Sprintf("This skill is %s. Paths in it start at that file's directory, "+
		"which only the tool shell can read, and nothing can change.\n\n%s", s.File, body), nil
}
