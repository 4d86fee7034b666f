package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/text"
)

// syncedMemo starts the names of the memos that hold the addresses of a fleet's repositories.
const syncedMemo = "address of "

// AddAddress adds a repository's to a list, unless that has the repository. A queue will hold it.
func AddAddress(list []string, s string) ([]string, error) {
	if u, err := url.Parse(s); err == nil && u.User != nil || err != nil && strings.Contains(s, "://") {
		if err != nil || strings.HasPrefix(u.Scheme, "http") || strings.Contains(u.User.String(), ":") {
			return nil, fmt.Errorf("the address of %s has a login in it, or is no URL: name a token under `forges` instead", git.KeyOf(s))
		}
	}
	if strings.HasPrefix(s, "-") || strings.Contains(s, "::") || !strings.Contains(s, ":") && !filepath.IsAbs(s) {
		return nil, fmt.Errorf("%q is not the address of a repository: write one like https://HOST/OWNER/NAME.git", text.Line(s, 100))
	}
	key := git.KeyOf(s)
	if slices.ContainsFunc(list, func(other string) bool { return strings.Contains(other, path.Base(key)) && git.KeyOf(other) == key }) {
		return list, nil
	}
	return append(list, s), nil
}

// Synced is what has become of a loop's schedule, or with no loop, of all of a repository's.
type Synced struct {
	Repo  string    `json:"repo"`
	Loop  string    `json:"loop,omitempty"`
	State SyncState `json:"state"`
	Error string    `json:"error,omitempty"`
}

// SyncState is one such thing.
type SyncState string

// The states. What is broken stays as it was.
const (
	SyncAdded   SyncState = "added"
	SyncChanged SyncState = "changed"
	SyncKept    SyncState = "kept"
	SyncRemoved SyncState = "removed"
	SyncBroken  SyncState = "broken"
)

func (a *App) cloneDir(key string) string {
	return filepath.Join(a.stateDir, "clones", path.Clean("/"+strings.ReplaceAll(key, ":", "_")))
}

// clone brings this machine's own clone of a repository up to its default branch, and reads that.
func (a *App) clone(ctx context.Context, address string, was Declared) (Declared, error) {
	dir := a.cloneDir(git.KeyOf(address))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return was, err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return was, err
	}
	defer lock.Close()
	if was.Repo == "" {
		if err := git.Prepare(ctx, dir, address, a.env.List()); err != nil {
			return was, err
		}
	}
	here := a.in(dir, "")
	repo, err := here.signedIn(ctx)
	if err != nil {
		return was, err
	}
	start, err := repo.Fetch(ctx, "")
	if err != nil || start.Commit == "" {
		return was, cmp.Or(err, errors.New(address+" has no default branch"))
	}
	return here.declaredAt(ctx, start, was), repo.Follow(ctx, start.Commit)
}

// Read brings a repository here, or up to date, and serves it from then on.
func (s *Service) Read(address string) (Declared, error) {
	was, _ := s.repo(git.KeyOf(address))
	d, err := s.app.clone(s.life, address, was)
	if err != nil {
		return d, err
	}
	s.mu.Lock()
	d = s.put(d)
	s.mu.Unlock()
	if d.dir != was.dir || d.Error != was.Error {
		s.announce(d)
	}
	return d, nil
}

// readSynced serves the fleet's repositories as they are now, and no others.
func (s *Service) readSynced() {
	addresses, err := s.Addresses(s.life)
	if s.warn("the fleet's repositories could not be listed", err); err != nil {
		return
	}
	keys := map[string]bool{}
	for _, address := range addresses {
		_, err := s.Read(address)
		s.warn(address+" could not be read", err)
		keys[git.KeyOf(address)] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repos = slices.DeleteFunc(s.repos, func(d Declared) bool { return !keys[d.Repo] })
}

// Schedules returns that of each loop that has one, and what is wrong with each that is broken.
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

// Addresses returns those of the fleet's repositories.
func (s *Service) Addresses(ctx context.Context) ([]string, error) {
	all, err := s.ledger.Memos(ctx, ledger.Owner{}, syncedMemo)
	return slices.DeleteFunc(all, func(address string) bool { return address == "" }), err
}

// SetAddresses replaces them.
func (s *Service) SetAddresses(ctx context.Context, addresses []string) error {
	old, err := s.Addresses(ctx)
	values := map[string]string{}
	for _, address := range old {
		values[git.KeyOf(address)] = ""
	}
	for _, address := range addresses {
		values[git.KeyOf(address)] = address
	}
	for key, address := range values {
		err = cmp.Or(err, s.ledger.SetMemo(ctx, ledger.Owner{}, syncedMemo+key, address))
	}
	return err
}
