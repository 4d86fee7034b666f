package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"pawl/internal/checklist"
	"pawl/internal/frontmatter"
	"pawl/internal/run"
	"pawl/internal/text"
)

// LoadGoal reads a spec, which is Markdown with optional front matter. Settings that the spec leaves out keep their
// zero values. Errors refer to the file as name.
func LoadGoal(path, name string) (Loop, error) {
	source, err := readText(path, name)
	if errors.Is(err, fs.ErrNotExist) {
		return Loop{}, fmt.Errorf("there is no file %s: %s writes a spec", name, text.Command("grill"))
	}
	if err != nil {
		return Loop{}, err
	}
	return parseGoal(name, source)
}

func parseGoal(file, source string) (Loop, error) {
	l := Loop{File: file}
	settings, body, hasSettings := frontmatter.Split(source)
	keys := frontmatter.Parse(settings).Keys()
	isForPawl := slices.ContainsFunc(keys, resemblesKey)
	switch {
	case !isForPawl && strings.HasPrefix(strings.TrimSpace(settings), "# "):
		body = source // The first line of dashes is a rule above the title.
	case !isForPawl && keys != nil:
		if unknown := slices.DeleteFunc(keys, isDescriptive); len(unknown) > 0 {
			l.Notes = []string{fmt.Sprintf("%s has front matter that Pawl does not read: %s", file, text.List(unknown))}
		}
	case hasSettings:
		table := l.specTable().ignoring(descriptiveKeys)
		if err := decode(file, settings, then(table, l.checkMCPTools).read); err != nil {
			return l, err
		}
	}
	l.Prompt = strings.TrimSpace(body)
	if l.Prompt == "" {
		return l, fmt.Errorf("%s says nothing: write the goal in it", file)
	}
	var err error
	if l.Plan, err = checklist.Parse(l.Prompt); err != nil {
		return l, fmt.Errorf("%s: %w", file, err)
	}
	return l, nil
}

// descriptiveKeys are the keys with which other tools describe a plan. They set nothing, so a spec may have them.
var descriptiveKeys = []string{
	"author", "created", "date", "description", "feature", "id", "name", "notes", "overview", "status", "summary", "tags",
	"title", "type", "updated", "version",
}

func isDescriptive(key string) bool { return slices.Contains(descriptiveKeys, strings.ToLower(key)) }

// resemblesKey reports whether a key in front matter is, contains or misspells a key of a loop or a spec.
func resemblesKey(key string) bool {
	key = strings.ToLower(key)
	known := new(Loop).table(&patternOptions{}).sortedNames()
	isPartOfKey := func(name string) bool { return strings.Contains(key, name) }
	return !isDescriptive(key) && (slices.ContainsFunc(known, isPartOfKey) || text.DidYouMean(key, known) != "")
}

// maxDraftSize is the size limit, in bytes, of a spec that a model has drafted.
const maxDraftSize = MaxFileSize / 8

// FormatGoal formats a draft as a spec. It returns the spec's text, and the result of parsing that text.
func FormatGoal(d run.Draft) (string, Loop, error) {
	if strings.TrimSpace(d.Goal) == "" || len(d.Gates)+len(d.Evals)+len(d.Features) == 0 {
		return "", Loop{}, errors.New("a spec needs its goal, and a gate or an eval that shows it met")
	}
	var (
		strategy run.Strategy
		features strings.Builder
	)
	for _, feature := range d.Features {
		strategy = run.Epic
		features.WriteString(formatFeature(feature))
	}
	settings, err := yaml.Marshal(struct {
		Strategy run.Strategy `yaml:",omitempty"`
		Gates    []string     `yaml:",omitempty"`
		Evals    []string     `yaml:",omitempty"`
		Paths    []string     `yaml:",omitempty"`
	}{strategy, d.Gates, d.Evals, d.Paths})
	if err != nil {
		return "", Loop{}, err
	}
	source := "---\n" + string(settings) + "---\n" + strings.TrimSpace(d.Goal) + "\n" +
		bulletSection(constraintsHeading, d.Constraints) + bulletSection(nonGoalsHeading, d.NonGoals) +
		features.String()
	// The user confirms the spec in a terminal, so it must contain nothing that a terminal would hide.
	if text.StripControl(source) != source || len(source) > maxDraftSize {
		return "", Loop{}, fmt.Errorf("a spec is plain text of at most %d KiB", maxDraftSize>>10)
	}
	goal, err := parseGoal("the spec", source)
	if goal.Plan != nil {
		err = errors.New("write no check boxes, which would be run as the tasks of a plan")
	}
	if err == nil && strategy == run.Epic {
		err = checkFeatures(goal.Prompt, d.Features)
	}
	return source, goal, err
}

// bulletSection formats items as a Markdown list under a heading. It returns "" if there are no items.
func bulletSection(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "\n## " + heading + "\n\n- " + strings.Join(items, "\n- ") + "\n"
}

// SaveGoal writes a spec into the working tree at dir, and returns its path relative to dir. It adds a number to the
// name rather than overwrite another file. Saving the same spec again changes nothing.
func SaveGoal(dir, name, source string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	goals := filepath.Join(Dir, "goals")
	if err := root.MkdirAll(goals, 0o755); err != nil {
		return "", err
	}
	path := filepath.Join(goals, name+".md")
	for n := 2; ; n++ {
		existing, err := root.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			return path, root.WriteFile(path, []byte(source), 0o644)
		}
		if err != nil || string(existing) == source {
			return path, err
		}
		path = filepath.Join(goals, fmt.Sprintf("%s-%d.md", name, n))
	}
}
