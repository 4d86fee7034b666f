// Package scaffold writes a repository's starter files: its configuration, example loops, and the CI workflow or the
// service unit that starts Pawl. It overwrites nothing: where the user asks for other commands, the earlier ones stay
// in the configuration as comments.
package scaffold

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/offer"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/project"
	"pawl/internal/run"
)

// Request says what [Init] writes.
type Request struct {
	// Patterns are those of the starter loops. Without any, Init writes the loops that need no forge and have something
	// to read, unless it is called for a CI target in a repository that already has loops.
	Patterns []run.Pattern
	// CI, if set, is the system for which to write the workflow or the unit that starts Pawl.
	CI string
	// Commands, if set, take the place of the detected ones, and of those in an existing configuration.
	Commands *Commands
}

// Result is what [Init] did.
type Result struct {
	Written []string `json:"written"`
	// Kept lists the files that already existed.
	Kept []string `json:"kept"`
	// Loops lists the names of the starter loops.
	Loops []string `json:"loops"`
	// CI is the path of the workflow or the unit.
	CI string `json:"ci,omitempty"`
	// Offers are what the repository runs beyond the detected or declared commands.
	Offers offer.Offers `json:"offers"`
	// ConfigKept is true if the configuration existed and is unchanged, so that it has none of the offers.
	ConfigKept bool `json:"-"`
}

// NewResult returns the result of writing nothing.
func NewResult() Result {
	offers := offer.Offers{Gates: []offer.Gate{}, Sidecars: []offer.Sidecar{}, Notes: []string{}}
	return Result{Written: []string{}, Kept: []string{}, Loops: []string{}, Offers: offers}
}

// Init writes the repository's configuration, its starter loops, and the file that starts Pawl in CI.
func Init(ctx context.Context, s *home.Session, req Request) (Result, error) {
	p, err := project.Load(ctx, s)
	if err != nil {
		return Result{}, err
	}
	w := &writer{root: p.Repo.Root, result: NewResult()}
	// If nothing can be detected, as before the first commit, the configuration shows how to declare the commands.
	builder := job.NewBuilder(s, p)
	preview, previewErr := builder.Preview(ctx)
	if req.Commands == nil {
		w.result.Offers = builder.Offers(preview)
		if previewErr != nil {
			w.result.Offers.Notes = append(w.result.Offers.Notes, previewErr.Error())
		}
	}
	switch {
	case req.Commands != nil && p.Config.File != "":
		err = w.updateConfig(p.Config.File, *req.Commands)
	case req.Commands != nil:
		err = w.write(configFile, newConfig(*req.Commands, offer.Offers{}, "setup: ''\n"))
	case p.Config.File != "":
		w.keep(p.Config.File)
		w.result.ConfigKept = true
	default:
		detected := Commands{Setup: preview.Setup.Run, Gates: preview.Gates}
		err = w.write(configFile, newConfig(detected, w.result.Offers, "# setup: make deps\n"))
	}
	if err != nil {
		return w.result, err
	}

	existing, err := config.LoopNames(p.Root)
	if err != nil {
		return w.result, err
	}
	patterns := req.Patterns
	if len(patterns) == 0 && (req.CI == "" || len(existing) == 0) {
		if lockfile.CanRead(preview.Files) {
			patterns = append(patterns, run.PatternDeps)
		}
		patterns = append(patterns, run.PatternPrompt)
	}
	if err := w.writeLoops(patterns, existing); err != nil {
		return w.result, err
	}
	if req.CI != "" {
		err = w.writeCI(s.Home, req.CI)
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
	if target == "gitlab" && file != gitlabPipeline {
		w.result.Offers.Notes = append(w.result.Offers.Notes, gitlabNotes(w.root)...)
	}
	content, err := renderCI(h, w.root, target, file)
	if err != nil {
		return err
	}
	return w.write(file, content)
}
