package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"pawl/internal/run"
	"pawl/internal/text"
)

// LoadGoal reads a spec: Markdown, with any settings in front of it. Those that it leaves out are empty. name is what the user calls the file.
func LoadGoal(path, name string) (Loop, error) {
	source, err := readText(path, name)
	if errors.Is(err, fs.ErrNotExist) {
		return Loop{}, fmt.Errorf("there is no file %s: `pawl grill` writes a spec", name)
	} else if err != nil {
		return Loop{}, err
	}
	return parseGoal(name, source)
}

func parseGoal(file, source string) (l Loop, err error) {
	l.File, l.Prompt = file, strings.TrimSpace(source)
	if parts := frontMatter.FindStringSubmatch(source); parts != nil {
		l.Prompt = strings.TrimSpace(parts[3])
		if err := decode(file, parts[1]+parts[2], then(object(l.workKeys()), l.checkTeam)); err != nil {
			return l, err
		}
	}
	if l.Prompt == "" {
		return l, fmt.Errorf("%s says nothing: write the goal in it", file)
	}
	if l.Plan, err = checklist(l.Prompt); err != nil {
		return l, fmt.Errorf("%s: %w", file, err)
	}
	return l, nil
}

// FormatGoal writes a draft as a spec, and returns that with what it is read as.
func FormatGoal(d run.Draft) (string, Loop, error) {
	if strings.TrimSpace(d.Goal) == "" || len(d.Gates)+len(d.Evals) == 0 {
		return "", Loop{}, errors.New("a spec needs its goal, and a gate or an eval that shows it met")
	}
	settings, err := yaml.Marshal(struct {
		Gates []string `yaml:",omitempty"`
		Evals []string `yaml:",omitempty"`
		Paths []string `yaml:",omitempty"`
	}{d.Gates, d.Evals, d.Paths})
	source := "---\n" + string(settings) + "---\n" + strings.TrimSpace(d.Goal) + "\n" + section("Constraints", d.Constraints) + section("Non-goals", d.NonGoals)
	// What a person confirms must be all that there is.
	if err != nil || text.Plain(source) != source || len(source) > MaxFile/8 {
		return "", Loop{}, errors.Join(err, fmt.Errorf("a spec is plain text of at most %d KiB", MaxFile/8>>10))
	}
	goal, err := parseGoal("the spec", source)
	if goal.Plan != nil {
		err = errors.New("write no check boxes, which would be run as the tasks of a plan")
	}
	return source, goal, err
}

func section(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "\n## " + heading + "\n\n- " + strings.Join(items, "\n- ") + "\n"
}

// SaveGoal writes a spec into a working tree, over no other file, and returns its path from there. Saving it again changes nothing.
func SaveGoal(dir, name, source string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	folder := filepath.Join(Dir, "goals")
	if err := root.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	for path, n := filepath.Join(folder, name+".md"), 2; ; path, n = filepath.Join(folder, fmt.Sprintf("%s-%d.md", name, n)), n+1 {
		switch there, err := root.ReadFile(path); {
		case errors.Is(err, fs.ErrNotExist):
			return path, root.WriteFile(path, []byte(source), 0o644)
		case err != nil, string(there) == source:
			return path, err
		}
	}
}
