// Package app is the wiring. It turns declarations, flags and the machine into
// jobs for the runner, and answers questions about loops and runs.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/forge"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/secret"
	"pawl/internal/telemetry"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// App is Pawl for one user, in one folder. It opens things as they are needed.
type App struct {
	dir                 string
	env                 toolchain.Env
	configDir, stateDir string
	// declared, where set, holds the declarations in place of the working tree. served means that no person is watching.
	declared string
	served   bool
	untold   error
	tracer   *telemetry.Tracer
	// fleet is nil for a machine on its own. worker means that this is one of its workers.
	fleet  Fleet
	worker bool

	// early is work that was begun before it was needed.
	early sync.WaitGroup

	hasState   bool
	runner     *runner.Runner
	repo       *git.Repo
	stores     map[string]*git.Store
	surveyed   *toolchain.Machine
	inUse      *flock.Flock
	forge      forge.Forge
	forgeToken string
	// seenSecrets are those of every job that the app has prepared.
	seenSecrets secret.Known
}

// MachineError is a fault of this machine or of Pawl's state, not of what the user asked for.
type MachineError struct{ Err error }

func (e MachineError) Error() string { return e.Err.Error() }

func (e MachineError) Unwrap() error { return e.Err }

// New returns the app for a folder and an environment. The caller must close it.
func New(dir string, environ []string) (*App, error) {
	a := &App{env: toolchain.ParseEnv(environ), stores: map[string]*git.Store{}}
	var err error
	if a.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if info, err := os.Stat(a.dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	if home := a.env["PAWL_HOME"]; home != "" {
		a.configDir, err = filepath.Abs(a.expand(home))
		a.stateDir = filepath.Join(a.configDir, "state")
		return a, err
	}
	a.configDir = filepath.Join(cmp.Or(a.env["XDG_CONFIG_HOME"], a.expand("~/.config")), "pawl")
	a.stateDir = filepath.Join(cmp.Or(a.env["XDG_STATE_HOME"], a.expand("~/.local/state")), "pawl")
	if !filepath.IsAbs(a.configDir) || !filepath.IsAbs(a.stateDir) {
		return nil, errors.New("there is nowhere to keep Pawl's state: set HOME or PAWL_HOME")
	}
	return a, nil
}

// Close closes the ledger.
func (a *App) Close() error {
	a.tracer.Close()
	if a.release(); a.runner == nil {
		return nil
	}
	return a.runner.Ledger.Close()
}

// expand replaces a leading ~/ with the user's home folder.
func (a *App) expand(path string) string {
	if len(path) >= 2 && path[:2] == "~/" {
		return filepath.Join(a.env["HOME"], path[2:])
	}
	return path
}

func (a *App) configFile() string { return filepath.Join(a.configDir, "config.yaml") }

// open opens the ledger, and ends any run in it whose process has died.
func (a *App) open(ctx context.Context) (*runner.Runner, error) {
	if a.runner != nil {
		return a.runner, nil
	}
	err := a.makeState()
	if err == nil {
		a.runner, err = a.openLedger(ctx)
	}
	if err != nil {
		return nil, err
	}
	user, _ := config.LoadUser(a.configDir) // With a broken configuration, the usual variables are still known.
	a.runner = a.runner.Redacting(a.ownSecrets(user))
	if err := a.runner.Reap(ctx); err != nil {
		return nil, a.machineError(err)
	}
	return a.runner, nil
}

// makeState makes the folder for the state, once.
func (a *App) makeState() error {
	if a.hasState {
		return nil
	}
	err := cmp.Or(os.MkdirAll(a.stateDir, 0o700), os.Chmod(a.stateDir, 0o700))
	if err == nil {
		a.stateDir, err = filepath.EvalSymlinks(a.stateDir) // Sandboxes are built from real paths.
	}
	if err != nil {
		return MachineError{fmt.Errorf("making the folder for Pawl's state: %w", err)}
	}
	a.hasState = true
	a.keepSpare()
	return nil
}

// machineError adds the likeliest cause of a failed write, which neither git nor SQLite always names.
func (a *App) machineError(err error) error {
	if advice := disk.CheckRoom(a.stateDir, 0); advice != nil {
		err = lowSpaceError{cause: err, advice: advice}
	}
	return MachineError{err}
}

// lowSpaceError is a failure while the disk has little space, with advice on how to free some.
type lowSpaceError struct{ cause, advice error }

func (e lowSpaceError) Error() string { return errors.Join(e.cause, e.advice).Error() }

func (e lowSpaceError) Unwrap() error { return e.cause }

func (a *App) repository(ctx context.Context) (*git.Repo, error) {
	var err error
	if a.repo == nil {
		a.repo, err = a.openRepo(ctx, a.dir)
	}
	return a.repo, err
}

// repoDir holds all that Pawl keeps for a repository.
func (a *App) repoDir(key string) string {
	return filepath.Join(a.stateDir, "repos", text.Digest(key)[:12])
}

// store returns the same store each time, so that a commit's files are listed only once.
func (a *App) store(key string) *git.Store {
	if a.stores[key] == nil {
		a.stores[key] = git.OpenStore(filepath.Join(a.repoDir(key), "git"))
	}
	return a.stores[key]
}

// declarations are the two configurations that apply in a repository.
type declarations struct {
	repo *git.Repo
	// root is the folder that has the repository's.
	root       string
	userConfig config.User
	repoConfig config.Repo
}

func (a *App) declarations(ctx context.Context) (declarations, error) {
	repo, err := a.repository(ctx)
	if err != nil {
		return declarations{}, err
	}
	d := declarations{repo: repo, root: cmp.Or(a.declared, repo.Root)}
	var userErr, repoErr error
	d.userConfig, userErr = config.LoadUser(a.configDir)
	d.repoConfig, repoErr = config.LoadRepo(d.root)
	return d, errors.Join(userErr, repoErr)
}

// Watcher is told of each event of a run once it is in the ledger, with the run as it then stands.
type Watcher = func(run.Run, run.Event)

// Run carries out a request. An error means that there was no run, or that the ledger failed.
func (a *App) Run(ctx context.Context, req Request, watch Watcher) (_ run.Run, err error) {
	defer a.redactError(&err)
	job, err := a.newJob(ctx, req)
	if err != nil {
		return run.Run{}, err
	}
	result, err := a.start(ctx, job, watch)
	if err != nil || result.Handoff == nil || req.DryRun {
		return result, err
	}
	next := Continuation{Run: result.Handoff.Run, Move: Resume, Text: result.Handoff.Answer, Overrides: req.Overrides}
	if next.Text != "" {
		next.Move = Answer
	}
	return a.Continue(ctx, next, watch)
}

func (a *App) start(ctx context.Context, job runner.Job, watch Watcher) (run.Run, error) {
	if err := disk.CheckRoom(a.stateDir, 0); err != nil {
		return run.Run{}, MachineError{err}
	}
	if err := a.trace(ctx); err != nil {
		return run.Run{}, err
	}
	a.runner = a.runner.Redacting(job.Secrets) // The run's notices are stored after it has ended.
	traced := a.tracer.Watch()
	job.Watch = func(r run.Run, event run.Event) {
		traced(r, event)
		watch(r, event)
	}
	result, err := a.runner.Run(ctx, job)
	if _, refused := errors.AsType[runner.RefusedError](err); err != nil && !refused {
		err = a.machineError(err)
	} else if err == nil {
		a.tellOf(ctx, result, job.Spec)
	}
	return result, err
}

// trace has runs traced from now on, if the environment asks for that.
func (a *App) trace(ctx context.Context) (err error) {
	if a.tracer == nil {
		a.tracer, err = telemetry.NewTracer(ctx, a.env)
	}
	return err
}
