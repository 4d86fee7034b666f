// Package scaffold writes a repository's starter files: its configuration, example loops, and the CI workflow or the
// service unit that starts Pawl. It never overwrites a file.
package scaffold

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/goccy/go-yaml"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/project"
	"pawl/internal/run"
)

// Result is what [Init] did.
type Result struct {
	Written []string `json:"written"`
	// Kept lists the files that already existed.
	Kept []string `json:"kept"`
	// Loops lists the names of the starter loops.
	Loops []string `json:"loops"`
	// CI is the path of the workflow or the unit.
	CI string `json:"ci,omitempty"`
}

// Init writes the repository's configuration, and a starter loop for each of the named patterns.
// If ciTarget is not empty, it also writes the workflow or the unit that starts Pawl there.
//
// Without any names, it writes the two loops that need no forge, unless it was called for a CI target in a repository
// that already has loops.
func Init(ctx context.Context, s *home.Session, patternNames []string, ciTarget string) (Result, error) {
	var patterns []run.Pattern
	for _, name := range patternNames {
		parsed, err := config.ParsePattern(name)
		if err != nil {
			return Result{}, fmt.Errorf("pattern: %w", err)
		}
		patterns = append(patterns, parsed)
	}
	p, err := project.Load(ctx, s)
	if err != nil {
		return Result{}, err
	}
	w := &writer{root: p.Repo.Root, result: Result{Written: []string{}, Kept: []string{}, Loops: []string{}}}

	if p.Config.File != "" {
		w.keep(p.Config.File)
	} else {
		// If nothing can be detected, as before the first commit, the file shows how to declare the commands.
		preview, _ := job.NewBuilder(s, p).Preview(ctx)
		if err := w.writeConfig(preview); err != nil {
			return w.result, err
		}
	}

	existing, err := config.LoopNames(p.Root)
	if err != nil {
		return w.result, err
	}
	if len(patterns) == 0 && (ciTarget == "" || len(existing) == 0) {
		patterns = []run.Pattern{run.PatternDeps, run.PatternPrompt}
	}
	if err := w.writeLoops(patterns, existing); err != nil {
		return w.result, err
	}
	if ciTarget != "" {
		err = w.writeCI(s.Home, ciTarget)
	}
	return w.result, err
}

// writer writes files below a repository's root, and lists them in its result.
type writer struct {
	root   string
	result Result
}

func (w *writer) keep(name string) { w.result.Kept = append(w.result.Kept, name) }

func (w *writer) write(name, content string) error {
	file := filepath.Join(w.root, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	w.result.Written = append(w.result.Written, name)
	return os.WriteFile(file, []byte(content), 0o644)
}

func (w *writer) writeLoops(patterns []run.Pattern, existing []string) error {
	for _, p := range patterns {
		name, source := config.Starter(p)
		if slices.Contains(w.result.Loops, name) {
			continue
		}
		w.result.Loops = append(w.result.Loops, name)
		file := config.Dir + "/loops/" + name + ".md"
		if slices.Contains(existing, name) {
			w.keep(file)
		} else if err := w.write(file, source); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) writeCI(h *home.Home, target string) error {
	file := ciFile(w.root, target)
	w.result.CI = file
	if _, err := os.Stat(filepath.Join(w.root, file)); err == nil {
		w.keep(file)
		return nil
	}
	content, err := renderCI(h, w.root, target, file)
	if err != nil {
		return err
	}
	return w.write(file, content)
}

// configTemplate has placeholders for the setup and the gates.
const configTemplate = "" +
	`# Installs dependencies. It reaches the package registries; the agent and the gates have no network.
%s
# A change is delivered only if each of these exits 0.
%s
# What no agent may change, on top of .pawl/ and CI definitions.
# protect: [migrations/**]

# Caps on all runs in this repository together.
# budget: {day: $10, month: $100}
`

// writeConfig writes a configuration with the detected setup and gates, or with commented examples in their place.
func (w *writer) writeConfig(detected job.Preview) error {
	setup := []byte("# setup: make deps\n")
	gates := []byte("# gates: {test: make test}\n")
	var err error
	if detected.Setup.Run != "" {
		if setup, err = yaml.Marshal(yaml.MapSlice{{Key: "setup", Value: detected.Setup.Run}}); err != nil {
			return err
		}
	}
	if len(detected.Gates) > 0 {
		var commands yaml.MapSlice
		for _, gate := range detected.Gates {
			commands = append(commands, yaml.MapItem{Key: gate.Name, Value: gate.Run})
		}
		if gates, err = yaml.Marshal(yaml.MapSlice{{Key: "gates", Value: commands}}); err != nil {
			return err
		}
	}
	return w.write(config.Dir+"/config.yaml", fmt.Sprintf(configTemplate, setup, gates))
}
