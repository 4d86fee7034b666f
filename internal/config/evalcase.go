package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"pawl/internal/frontmatter"
	"pawl/internal/run"
)

// LoadCases reads the labelled cases of an eval, which are the Markdown files in its directory under .pawl/evals.
func LoadCases(root, eval string) ([]run.Case, error) {
	dir, err := find(filepath.Join(root, Dir, "evals"), eval)
	if dir == "" {
		return nil, err
	}
	entries, err := readDir(dir)
	if err != nil {
		return nil, err
	}
	var cases []run.Case
	var errs []error
	for _, entry := range entries {
		name, ok := markdownName(entry.Name())
		if !ok {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		c, err := loadCase(path, strings.TrimPrefix(path, root+"/"))
		c.Name = name
		cases = append(cases, c)
		errs = append(errs, err)
	}
	return cases, errors.Join(errs...)
}

// loadCase reads the case at path. Errors refer to it as file.
func loadCase(path, file string) (run.Case, error) {
	var c run.Case
	source, err := readText(path, file)
	if err != nil {
		return c, err
	}
	settings, body, ok := frontmatter.Split(source)
	if !ok {
		return c, fmt.Errorf(
			"%s:1: a case starts with `task` and `pass` between two lines of ---, and its diff or report follows", file)
	}
	result := strings.Trim(body, "\n")
	if strings.HasPrefix(result, "diff ") || strings.HasPrefix(result, "--- ") {
		c.Diff = result
	} else {
		c.Report = result
	}

	var hasPass bool
	var labelledBy string
	keys := tableOf([]key{
		{name: "task", value: one(&c.Task, stringType)},
		{name: "pass", value: before(func() { hasPass = true }, one(&c.Pass, boolType))},
		{name: "labelled_by", value: one(&labelledBy, enum("person", "model"))},
	})
	if err := decode(file, settings, keys.read); err != nil {
		return c, err
	}
	c.ModelLabelled = labelledBy == "model"
	if !hasPass || c.Task == "" || strings.TrimSpace(result) == "" {
		return c, fmt.Errorf("%s:1: a case needs `task`, `pass`, and a diff or a report below the second ---", file)
	}
	return c, nil
}
