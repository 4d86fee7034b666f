package workspace

import "path/filepath"

// ResultsDir is the directory below [Config.Dir] that holds the results of the tests on bases.
const ResultsDir = "results"

const (
	// packagesDir holds downloads. A repository has one that its workspaces share, and a workspace may have a copy.
	packagesDir = "packages"
	// sharedCacheDir is the build cache of setup on a committed base. It is inside the shared downloads.
	sharedCacheDir = "build"
	// sourcesDir holds the source of packages that Pawl has fetched for agents to read.
	sourcesDir = "sources"
	// privatePrefix starts the names of the directories that have been used with the user's credentials.
	privatePrefix = "private-"
)

// workspaceDir is the directory of one workspace. Its methods return the paths inside it.
type workspaceDir string

func (d workspaceDir) join(name string) string { return filepath.Join(string(d), name) }

// tree holds the files of the checkout.
func (d workspaceDir) tree() string { return d.join("tree") }

// gitDir is the checkout's real git directory, which no command can reach.
func (d workspaceDir) gitDir() string { return d.join("git") }

// home is the home directory of commands.
func (d workspaceDir) home() homeDir { return homeDir{path: d.join("home"), parent: string(d)} }

// homeLink is a link to the home directory that has the same path in every workspace of a lease. A tool that ties its
// build cache to a path in the home directory is given this path, so that a copy of the cache is valid elsewhere.
func (d workspaceDir) homeLink() string { return filepath.Join(filepath.Dir(string(d)), "home") }

// temp is the temporary directory of commands.
func (d workspaceDir) temp() string { return d.join("tmp") }

// packages is the workspace's own copy of the downloads. It exists only if a command here may have added to them.
func (d workspaceDir) packages() string { return d.join(packagesDir) }

// buildCache is the build cache of every command except setup on the base.
func (d workspaceDir) buildCache() string { return d.join("cache") }

// cacheDraft holds the copy of a build cache until that copy is complete.
func (d workspaceDir) cacheDraft() string { return d.join("cache.new") }

// setupCache is the build cache of setup on a base that is not committed. It is removed when that setup ends.
func (d workspaceDir) setupCache() string { return d.join("setup-cache") }

// baseCache holds the base's ~/.cache where no command can reach it, so that one change cannot alter it for the next.
func (d workspaceDir) baseCache() string { return d.join("base-cache") }

// withParents returns a relative path and each directory above it.
func withParents(name string) []string {
	var paths []string
	for ; name != "."; name = filepath.Dir(name) {
		paths = append(paths, name)
	}
	return paths
}
