package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Declared is a repository's declarations, as its default branch has them.
type Declared struct {
	// Repo identifies the repository, and Root is its working tree.
	Repo string `json:"repo"`
	Root string `json:"root"`
	// Name tells it from the others that are served.
	Name   string     `json:"name"`
	Branch string     `json:"branch"`
	Commit run.Commit `json:"commit"`
	// Error stops all of its loops. Note says why the branch may be out of date.
	Error string `json:"error,omitempty"`
	Note  string `json:"note,omitempty"`

	// dir holds a copy of the files. remote means that asking for the branch takes the network.
	dir    string
	remote bool
	config config.Repo
	loops  []declaredLoop
}

type declaredLoop struct {
	config.Loop
	err error
}

var isDeclaration = regexp.MustCompile(`(?i)^\.pawl/(config\.ya?ml|loops/[^/]+\.md)$`)

// readDeclared reads the declarations of the default branch, unless that has not moved since was. What cannot be read stays as it was.
func (a *App) readDeclared(ctx context.Context, was Declared) Declared {
	start, err := a.defaultBranch(ctx)
	if err != nil {
		was.Error = err.Error()
		return was
	}
	return a.declaredAt(ctx, start, was)
}

func (a *App) declaredAt(ctx context.Context, start git.Start, was Declared) Declared {
	var err error
	d := was
	d.Repo, d.Root, d.remote, d.Branch, d.Note = a.repo.Key, a.repo.Root, a.repo.Origin.Host != "", start.Name, strings.Join(start.Notes, "\n")
	// While the remote does not answer, the clone may well be behind what was read last.
	if _, err := os.Stat(was.dir); err == nil && was.Error == "" && (start.Commit == was.Commit || d.Note != "") {
		return d
	}
	if d.dir, err = a.copyDeclared(ctx, start.Commit); err == nil {
		d.config, err = config.LoadRepo(d.dir)
	}
	if d.Commit, d.Error = start.Commit, ""; err != nil {
		d.Error = err.Error()
	}
	if d.dir != was.dir && d.dir != "" {
		d.loops = nil
		for loop, err := range config.LoadLoops(d.dir) {
			d.loops = append(d.loops, declaredLoop{loop, err})
		}
	}
	return d
}

func (a *App) defaultBranch(ctx context.Context) (git.Start, error) {
	repo, err := a.signedIn(ctx)
	if err != nil {
		return git.Start{}, err
	}
	return repo.Default(ctx)
}

// signedIn returns the repository, with the forge's token if there is one, which a private remote needs.
func (a *App) signedIn(ctx context.Context) (*git.Repo, error) {
	repo, err := a.repository(ctx)
	// A broken configuration is each run's to report.
	if user, userErr := config.LoadUser(a.configDir); err == nil && userErr == nil {
		_, _ = a.connect(ctx, declarations{repo: repo, userConfig: user}, false)
	}
	return repo, err
}

// copyDeclared puts a commit's declarations into a folder that is named for their content, so that it never changes under a run.
func (a *App) copyDeclared(ctx context.Context, commit run.Commit) (string, error) {
	files, err := a.repo.ReadFolder(ctx, commit, config.Dir, isDeclaration.MatchString, config.MaxFile)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(a.stateDir, "declared", text.Digest(fmt.Sprintf("%q", files))[:16])
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	draft := dir + "." + string(run.NewID())
	if err := errors.Join(os.MkdirAll(draft, 0o700), disk.WriteFiles(draft, files)); err != nil {
		return "", err
	}
	if err := os.Rename(draft, dir); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return dir, disk.RemoveAll(draft)
}

func (d Declared) loop(name string) (declaredLoop, bool) {
	if i := slices.IndexFunc(d.loops, func(l declaredLoop) bool { return l.Name == name }); i >= 0 {
		return d.loops[i], true
	}
	return declaredLoop{}, false
}

// Schedules returns the schedule of each loop that has one, and what is wrong with each that is broken.
func (d Declared) Schedules() (schedules map[string]config.Schedule, broken map[string]error) {
	schedules, broken = map[string]config.Schedule{}, map[string]error{}
	for _, loop := range d.loops {
		if loop.err != nil {
			broken[loop.Name] = loop.err
		} else if loop.Schedule.Text != "" {
			schedules[loop.Name] = loop.Schedule
		}
	}
	return schedules, broken
}
