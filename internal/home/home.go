// Package home finds the user's configuration and state directories, and opens what the state directory holds.
//
// A [Home] belongs to a process, and has the ledger. A [Session] belongs to one command or to one served run, and has
// the repository and its store. Both open things only when they are first needed.
package home

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/lock"
	"pawl/internal/runner"
	"pawl/internal/telemetry"
	"pawl/internal/toolchain"
)

// Fleet is what a machine shares with others.
// Only pawl-fleet has an implementation, so that pawl links no database driver.
type Fleet interface {
	// Open returns the ledger at a URL, and its locks.
	Open(ctx context.Context, database string) (*ledger.Ledger, lock.Locker, error)
	// Troubles returns what is wrong with the workers.
	Troubles(ctx context.Context, l *ledger.Ledger) ([]Trouble, error)
}

// Trouble is something that keeps a fleet from doing its work.
type Trouble struct {
	Title, Text string
	// Since is zero if the fleet has never had a worker.
	Since time.Time
}

// Home is one user's configuration and state. Once [Home.MakeStateDir] has succeeded, it is safe for concurrent use.
type Home struct {
	// Env stands in for the environment of the process.
	Env toolchain.Env
	// Minted holds the tokens of GitHub Apps.
	Minted MintedTokens
	// Fleet is nil on a machine that is not part of a fleet.
	Fleet Fleet

	configDir string
	stateDir  string

	mu          sync.Mutex
	hasStateDir bool
	throwaway   bool
	runner      *runner.Runner
	tracer      *telemetry.Tracer
	// declarationsLock is nil unless the process has read a copy of declarations.
	declarationsLock *flock.Flock
}

// newHome finds the directories that an environment specifies. It does not create them.
func newHome(environ []string, fleet Fleet) (*Home, error) {
	h := &Home{Env: toolchain.ParseEnv(environ), Fleet: fleet}
	if dir := h.Env["PAWL_HOME"]; dir != "" {
		var err error
		if h.configDir, err = filepath.Abs(h.Expand(dir)); err != nil {
			return nil, err
		}
		h.stateDir = filepath.Join(h.configDir, "state")
		return h, nil
	}
	h.configDir = filepath.Join(h.XDGConfigDir(), "pawl")
	h.stateDir = filepath.Join(cmp.Or(h.Env["XDG_STATE_HOME"], h.Expand("~/.local/state")), "pawl")
	if !filepath.IsAbs(h.configDir) || !filepath.IsAbs(h.stateDir) {
		return nil, errors.New("there is nowhere to keep Pawl's state: set HOME or PAWL_HOME")
	}
	return h, nil
}

// Expand replaces a leading ~/ with the user's home directory.
func (h *Home) Expand(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(h.Env["HOME"], rest)
	}
	return name
}

// XDGConfigDir returns the directory in which the user's programs keep their configuration.
func (h *Home) XDGConfigDir() string { return cmp.Or(h.Env["XDG_CONFIG_HOME"], h.Expand("~/.config")) }

// ConfigDir returns the directory of the user's configuration.
func (h *Home) ConfigDir() string { return h.configDir }

// ConfigFile returns the path of the user's configuration, for messages that say what to add to it.
func (h *Home) ConfigFile() string { return filepath.Join(h.configDir, "config.yaml") }

// ConfigChanged returns when the user's configuration was last written. It is zero if there is none.
func (h *Home) ConfigChanged() time.Time {
	info, err := os.Stat(h.ConfigFile())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// LoadUser reads the user's configuration. It reads the file on every call, so that a service sees changes.
func (h *Home) LoadUser() (config.User, error) { return config.LoadUser(h.configDir) }

// State returns the state directory. Its path has no symbolic links once [Home.MakeStateDir] has succeeded.
func (h *Home) State() StateDir { return StateDir(h.stateDir) }

// InFleet reports whether this machine shares its ledger with others.
func (h *Home) InFleet() bool { return h.Fleet != nil }

// MakeStateDir creates the state directory, unless it has already done so.
func (h *Home) MakeStateDir() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.hasStateDir {
		return nil
	}
	dir, err := makePrivateDir(h.stateDir)
	if err != nil {
		return MachineError{fmt.Errorf("making the directory for Pawl's state: %w", err)}
	}
	h.stateDir = dir
	h.hasStateDir = true
	h.State().ReserveDiskSpace()
	return nil
}

// RefreshStateDir makes the state directory private again, and renews the reserve of disk space. A service calls it
// before each run, because the directory's mode and the free space may have changed since the service started.
func (h *Home) RefreshStateDir() error {
	if _, err := makePrivateDir(h.stateDir); err != nil {
		return MachineError{fmt.Errorf("making the directory for Pawl's state: %w", err)}
	}
	h.State().ReserveDiskSpace()
	return nil
}

// makePrivateDir returns the directory's real path, which is what sandboxes are built from.
func makePrivateDir(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// Tracer returns the tracer of runs. It is nil, which is valid, unless the environment asks for traces.
func (h *Home) Tracer(ctx context.Context) (*telemetry.Tracer, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var err error
	if h.tracer == nil {
		h.tracer, err = telemetry.NewTracer(ctx, h.Env)
	}
	return h.tracer, err
}

// close flushes the traces and closes the ledger.
func (h *Home) close() error {
	h.tracer.Close()
	if h.declarationsLock != nil {
		_ = h.declarationsLock.Close() // The lock ends with the process in any case.
	}
	if h.runner == nil {
		return nil
	}
	return h.runner.Ledger.Close()
}
