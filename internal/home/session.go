package home

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"pawl/internal/git"
)

// Session is the work of one command, or of one served run, in one directory. It keeps the repository's store from
// being collected, and remembers the secrets that the work came across. Use a separate session for each goroutine.
type Session struct {
	Home *Home
	// Dir is the absolute path of the directory in which the command was given.
	Dir string

	// configRoot, if set, is a directory whose declarations replace those in the working tree. The declarations are
	// .pawl/config.yaml and the loop files.
	configRoot string
	repo       *git.Repo
	stores     map[string]*git.Store
	repoLock   *flock.Flock
	background sync.WaitGroup
	secrets    sessionSecrets
}

// NewSession returns a session with a new home. fleet is nil outside a fleet. The caller must close the session.
func NewSession(dir string, environ []string, fleet Fleet) (*Session, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(absolute); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", dir)
	}
	h, err := newHome(environ, fleet)
	if err != nil {
		return nil, err
	}
	return h.Session(absolute, ""), nil
}

// Session returns another session that shares this home. The caller must release the session, and not close it.
// If configRoot is not empty, it is a directory whose declarations replace those in the working tree.
func (h *Home) Session(dir, configRoot string) *Session {
	return &Session{Home: h, Dir: dir, configRoot: configRoot, stores: map[string]*git.Store{}}
}

// Sibling returns a session like this one, for another goroutine. The caller must release it.
func (s *Session) Sibling() *Session { return s.Home.Session(s.Dir, s.configRoot) }

// Close releases the session and closes its home.
func (s *Session) Close() error {
	s.Release()
	return s.Home.close()
}

// Release waits for the session's background work, and allows its repository to be collected again.
func (s *Session) Release() {
	s.background.Wait()
	if s.repoLock != nil {
		_ = s.repoLock.Close() // The lock ends with the process in any case.
		s.repoLock = nil
	}
}

// Go starts work whose result will be needed later. [Session.Release] waits for the work to finish.
func (s *Session) Go(work func()) { s.background.Go(work) }

// Abs returns the absolute form of a path that the user typed.
func (s *Session) Abs(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

// Repo returns the repository that contains the session's directory.
func (s *Session) Repo(ctx context.Context) (*git.Repo, error) {
	var err error
	if s.repo == nil {
		s.repo, err = s.Home.OpenRepo(ctx, s.Dir)
	}
	return s.repo, err
}

// ConfigRoot returns the directory from which the session reads a repository's configuration and loops.
func (s *Session) ConfigRoot(repo *git.Repo) string { return cmp.Or(s.configRoot, repo.Root) }

// Store returns a repository's store. It returns the same value each time, so that a commit's files are listed once.
func (s *Session) Store(key string) *git.Store {
	if s.stores[key] == nil {
		state := s.Home.State()
		s.stores[key] = git.OpenStore(state.StoreDir(state.RepoDir(key)))
	}
	return s.stores[key]
}

// PinRepo keeps a repository's store and workspaces from being collected until the session is released.
// A session holds only the first repository that it is given. The state directory must exist.
func (s *Session) PinRepo(ctx context.Context, key string) error {
	if s.repoLock != nil {
		return nil
	}
	state := s.Home.State()
	s.repoLock = flock.New(state.RepoLock(state.RepoDir(key)))
	_, err := s.repoLock.TryRLockContext(ctx, 20*time.Millisecond)
	return err
}
