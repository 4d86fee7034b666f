package git

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/run"
)

// ErrNoWorkingTree says that a directory is outside any repository.
var ErrNoWorkingTree = errors.New("not in a git working tree")

// maxIgnoreFileBytes is the size of the largest file of ignore patterns that is read.
const maxIgnoreFileBytes = 1 << 20

// Repo is the user's repository.
type Repo struct {
	// Root is the top directory of the working tree.
	Root string
	// Key identifies the repository across clones. Open derives it from the URL of origin, or else from the
	// repository's path. See package identity for how it may then change.
	Key string
	// Main is the top directory of the main working tree. It differs from Root in a linked working tree.
	Main string
	// Origin is the URL of the remote named origin, without credentials.
	// It has no host if that remote is a local directory or does not exist.
	Origin url.URL

	git runner
	// commonDir is the git directory that all working trees share.
	commonDir string
	// objectFormat is "sha1" or "sha256".
	objectFormat string
	// remote is "origin" if that remote exists, or else the name of the first remote, or "".
	remote string
	// originURL is as the user configured it, so it may have credentials.
	originURL string
	fork      fork
	// partial is true for a partial clone.
	partial bool
	// authEnv contains the environment variables that let git use a forge's token.
	authEnv []string
	// token is nil if git gets no token from Pawl.
	token    func(context.Context) (string, error)
	settings settings
}

// locationVariable matches the environment variables that would point git to another repository.
// They are set when Pawl is started from a git hook or alias.
var locationVariable = regexp.MustCompile(
	`^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|NAMESPACE)=`)

// Open returns the repository that contains dir. Git runs there with environ, the user's environment.
func Open(ctx context.Context, dir string, environ []string) (*Repo, error) {
	env := slices.DeleteFunc(slices.Clone(environ), locationVariable.MatchString)
	git := runner{dir: dir, env: env}.withEnv(
		"GIT_OPTIONAL_LOCKS=0", // This keeps `git status` from rewriting the user's index.
		"GIT_TERMINAL_PROMPT=0",
		"GIT_NO_REPLACE_OBJECTS=1",
		"LC_ALL=C",
	)
	out, err := git.run(ctx,
		"rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-object-format")
	fields := strings.Split(out, "\n")
	if err != nil || len(fields) != 3 {
		return nil, explainOpenError(dir, err)
	}
	root, commonDir, objectFormat := fields[0], fields[1], fields[2]
	main := strings.TrimSuffix(commonDir, "/.git")
	r := &Repo{
		Root:         root,
		Key:          main,
		Main:         main,
		git:          git.in(root),
		commonDir:    commonDir,
		objectFormat: objectFormat,
	}
	if err := r.readConfig(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// explainOpenError returns the error for a directory in which git found no working tree. cause may be nil.
func explainOpenError(dir string, cause error) error {
	if errors.Is(cause, exec.ErrNotFound) {
		return errors.New("git is not installed, and Pawl needs it")
	}
	err := fmt.Errorf("%s is %w: go to one, name one with -C, or run `git init`", dir, ErrNoWorkingTree)
	if cause != nil && strings.Contains(cause.Error(), "not a git repository (or any") {
		return err
	}
	// Any other message from git is useful, such as that another user owns the directory.
	return errors.Join(err, cause)
}

// readConfig sets the fields that depend on the user's git configuration.
func (r *Repo) readConfig(ctx context.Context) error {
	entries, err := r.git.list(ctx, "config", "-z", "--get-regexp", `^(remote\..*\.(url|promisor)|`+settingsPattern+`)$`)
	if err != nil && !isNoMatch(err) {
		return err
	}
	for _, entry := range entries {
		remoteEntry, isRemote := strings.CutPrefix(entry, "remote.")
		key, value, _ := strings.Cut(remoteEntry, "\n")
		remote, isURL := strings.CutSuffix(key, ".url")
		switch {
		case !isRemote:
			r.settings.set(entry)
		case !isURL:
			r.partial = true // Only a partial clone has a promisor remote.
		case remote == "origin":
			r.remote = remote
			r.Key = originKey(value, r.Main)
			r.Origin, r.originURL = parseOrigin(value), value
		case r.remote == "":
			r.remote = remote
		}
	}
	return nil
}

// Resolve returns the commit that a revision refers to, and whether there is such a commit.
func (r *Repo) Resolve(ctx context.Context, revision string) (run.Commit, bool) {
	out, err := r.git.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return run.Commit(out), err == nil
}

// HasLocalBranch reports whether a branch exists. Unlike [Repo.Resolve], it tells a missing one from a failure.
func (r *Repo) HasLocalBranch(ctx context.Context, branch string) (bool, error) {
	ref := "refs/heads/" + branch
	out, err := r.git.run(ctx, "for-each-ref", "--format=%(refname)", ref)
	return out == ref, err
}

// UserIgnorePatterns returns the ignore patterns that the user has set outside of .gitignore files: the global
// patterns, and those in the repository's info/exclude. configHome is the value of XDG_CONFIG_HOME.
func (r *Repo) UserIgnorePatterns(ctx context.Context, configHome string) string {
	defaultFile := filepath.Join(configHome, "git/ignore")
	globalFile, _ := r.git.run(ctx, "config", "--path", "--default", defaultFile, "core.excludesFile")
	var patterns []string
	for _, file := range []string{globalFile, filepath.Join(r.commonDir, "info/exclude")} {
		data, _ := disk.ReadFile(os.OpenFile, file, maxIgnoreFileBytes) // Both files are optional.
		patterns = append(patterns, string(data))
	}
	return strings.Join(patterns, "\n")
}

// Ignores reports whether git ignores a path, which is relative to Root.
func (r *Repo) Ignores(ctx context.Context, path string) bool {
	_, err := r.git.run(ctx, "check-ignore", "--quiet", "--", path)
	return err == nil
}

// Files lists the files of the working tree that git does not ignore, sorted by path.
func (r *Repo) Files(ctx context.Context) ([]string, error) {
	files, err := r.git.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	slices.Sort(files)
	return files, err
}

// IsPartial reports whether the repository is a partial clone, which lacks the files of older commits.
func (r *Repo) IsPartial() bool { return r.partial }

// IsShallow reports whether the repository lacks the older part of its history.
func (r *Repo) IsShallow() bool { return readShallow(r.commonDir) != "" }
