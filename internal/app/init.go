package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"pawl/internal/config"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// Initialized is what init did.
type Initialized struct {
	Written []string `json:"written"`
	// Kept are the files that were there already. Init overwrites none.
	Kept []string `json:"kept"`
	// Loops are the names of the starter loops.
	Loops []string `json:"loops"`
	// CI is the workflow or the unit.
	CI string `json:"ci,omitempty"`
}

// Init writes the repository's configuration, and a starter loop for each pattern that is named, or else for the two that need no forge.
// With ci, it also writes the workflow or the unit that starts Pawl, and adds no loop unasked to those that there are.
func (a *App) Init(ctx context.Context, named []string, ci string) (Initialized, error) {
	done := Initialized{Written: []string{}, Kept: []string{}, Loops: []string{}}
	patterns := make([]run.Pattern, len(named))
	for i, name := range named {
		var err error
		if patterns[i], err = config.ParsePattern(name); err != nil {
			return done, fmt.Errorf("pattern: %w", err)
		}
	}
	d, err := a.declarations(ctx)
	if err != nil {
		return done, err
	}
	write := func(name, content string) error {
		path := filepath.Join(d.repo.Root, name)
		done.Written = append(done.Written, name)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}

	if d.repoConfig.File != "" {
		done.Kept = append(done.Kept, d.repoConfig.File)
	} else {
		// Where nothing can be detected, as before the first commit, the file shows how to declare it.
		seen, _ := a.outline(ctx, d)
		content, err := starterConfig(seen.Project)
		if err == nil {
			err = write(config.Dir+"/config.yaml", content)
		}
		if err != nil {
			return done, err
		}
	}
	names, err := config.LoopNames(d.root)
	if len(patterns) == 0 && (ci == "" || names == nil) {
		patterns = []run.Pattern{run.PatternDeps, run.PatternPrompt}
	}
	for _, p := range patterns {
		name, source := config.Starter(p)
		file := config.Dir + "/loops/" + name + ".md"
		switch {
		case err != nil, slices.Contains(done.Loops, name):
			continue
		case slices.Contains(names, name):
			done.Kept = append(done.Kept, file)
		default:
			err = write(file, source)
		}
		done.Loops = append(done.Loops, name)
	}
	if err != nil || ci == "" {
		return done, err
	}
	file, content, err := a.ciFile(d.repo.Root, ci)
	if _, missing := os.Stat(filepath.Join(d.repo.Root, file)); missing == nil {
		done.Kept = append(done.Kept, file)
	} else if err == nil {
		err = write(file, content)
	}
	done.CI = file
	return done, err
}

func starterConfig(project toolchain.Project) (string, error) {
	var (
		out  strings.Builder
		errs error
	)
	section := func(comment, example string, setting yaml.MapItem, present bool) {
		data, err := yaml.Marshal(yaml.MapSlice{setting})
		if errs = errors.Join(errs, err); !present {
			data = []byte("# " + example + "\n")
		}
		fmt.Fprintf(&out, "# %s\n%s\n", comment, data)
	}
	var gates yaml.MapSlice
	for _, gate := range project.Gates {
		gates = append(gates, yaml.MapItem{Key: gate.Name, Value: gate.Run})
	}
	section("Installs dependencies. It reaches the package registries; the agent and the gates have no network.",
		"setup: make deps", yaml.MapItem{Key: "setup", Value: project.Setup.Run}, project.Setup.Run != "")
	section("A change is delivered only if each of these exits 0.",
		"gates: {test: make test}", yaml.MapItem{Key: "gates", Value: gates}, len(gates) > 0)
	out.WriteString("# What no agent may change, on top of .pawl/ and CI definitions.\n# protect: [migrations/**]\n\n" +
		"# Caps on all runs in this repository together.\n# budget: {day: $10, month: $100}\n")
	return out.String(), errs
}
