package inbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/run"
	"pawl/internal/served"
)

// localReadingAge is how long the declarations of a repository that is not served are kept.
const localReadingAge = 10 * time.Second

// Declarations finds what repositories declare on their default branches. It is safe for concurrent use.
type Declarations struct {
	home   *home.Home
	served *served.Set

	mu    sync.Mutex
	local map[string]localReading
	// committed says whether a commit has a loop's file, by the commit and the loop's name.
	committed map[string]bool
}

type localReading struct {
	repo  served.Repo
	known bool
	at    time.Time
}

// NewDeclarations returns declarations that come from a service's readings, and for any other repository from its
// clone.
func NewDeclarations(h *home.Home, repos *served.Set) *Declarations {
	return &Declarations{home: h, served: repos, local: map[string]localReading{}, committed: map[string]bool{}}
}

// of returns a repository's declarations. It reports false if they cannot be found on this machine.
func (d *Declarations) of(ctx context.Context, key string) (served.Repo, bool) {
	if repo, ok := d.served.Lookup(key); ok {
		return repo, true
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	reading := d.local[key]
	if time.Since(reading.at) > localReadingAge {
		reading.known, reading.at = false, time.Now()
		if root := d.home.KnownRoot(key); root != "" {
			reading.repo, reading.known = served.ReadLocal(context.WithoutCancel(ctx), d.home, root, reading.repo)
		}
		d.local[key] = reading
	}
	return reading.repo, reading.known
}

// all returns the declarations of the served repositories, and of the others on this machine that use Pawl.
func (d *Declarations) all(ctx context.Context) []served.Repo {
	repos := d.served.All()
	for _, key := range d.home.KnownRepos() {
		root := d.home.KnownRoot(key)
		if _, isServed := d.served.Lookup(key); isServed || root == "" {
			continue
		}
		if _, err := os.Stat(filepath.Join(root, config.Dir)); err != nil {
			continue
		}
		if repo, ok := d.of(ctx, key); ok && repo.Key == key {
			repos = append(repos, repo)
		}
	}
	slices.SortFunc(repos, func(a, b served.Repo) int { return strings.Compare(a.Key, b.Key) })
	return repos
}

// wasCommitted reports whether a commit is known to have a loop's file.
func (d *Declarations) wasCommitted(ctx context.Context, repo served.Repo, loop string, commit run.Commit) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := string(commit) + " " + loop
	if found, ok := d.committed[key]; ok || commit == "" {
		return found
	}
	clone, err := d.home.OpenRepo(ctx, repo.Root)
	if err != nil {
		return false
	}
	isLoop := func(path string) bool { return strings.EqualFold(path, config.Dir+"/loops/"+loop+".md") }
	files, err := clone.ReadFiles(ctx, commit, []string{config.Dir}, isLoop, config.MaxFileSize)
	if err == nil {
		d.committed[key] = len(files) > 0
	}
	return len(files) > 0
}
