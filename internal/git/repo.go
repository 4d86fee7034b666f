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

// Repo is the user's repository.
type Repo struct {
	// Root is the top of the working tree.
	Root string
	// Key identifies the repository across clones. Open sets it to its origin, else its path; see package identity.
	Key string
	// Main is the top of the main working tree. It differs from Root in a linked one.
	Main string
	// Origin is the address of that remote, without credentials. It has no host for a folder, or if there is none.
	Origin url.URL

	git       runner
	commonDir string
	format    string
	remote    string
	partial   bool
	// login is the environment that lets git use a forge's token.
	login []string
}

// These variables are set when Pawl is started from a hook or an alias, and would point git elsewhere.
var locationVariable = regexp.MustCompile(`^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|NAMESPACE)=`)

// Open finds the repository that holds dir. Git runs there with the user's environment.
func Open(ctx context.Context, dir string, environ []string) (*Repo, error) {
	env := slices.DeleteFunc(slices.Clone(environ), locationVariable.MatchString)
	// Without optional locks, status leaves the user's index as it is.
	git := runner{dir: dir, env: env}.with("GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1", "LC_ALL=C")
	out, err := git.run(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-object-format")
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("git is not installed, and Pawl needs it")
	}
	fields := strings.Split(out, "\n")
	if err != nil || len(fields) != 3 {
		if err != nil && strings.Contains(err.Error(), "not a git repository (or any") {
			err = nil // Git has nothing to add, as it has for a folder that another user owns.
		}
		return nil, errors.Join(fmt.Errorf("%s is not in a git working tree: go to one, name one with -C, or run `git init`", dir), err)
	}
	git.dir = fields[0]
	main := strings.TrimSuffix(fields[1], "/.git")
	r := &Repo{Root: fields[0], Key: main, Main: main, git: git, commonDir: fields[1], format: fields[2]}

	settings, err := git.list(ctx, "config", "-z", "--get-regexp", `^remote\..*\.(url|promisor)$`)
	if err != nil && !answeredNo(err) {
		return nil, err
	}
	for _, setting := range settings {
		key, value, _ := strings.Cut(strings.TrimPrefix(setting, "remote."), "\n")
		switch remote, isURL := strings.CutSuffix(key, ".url"); {
		case !isURL:
			r.partial = true
		case remote == "origin":
			r.remote, r.Key, r.Origin = remote, originKey(value, main), parseOrigin(value)
		case r.remote == "":
			r.remote = remote
		}
	}
	return r, nil
}

var scpAddress = regexp.MustCompile(`^(?:[^/@]+@)?([^/:]+):(.*)$`)

func parseOrigin(address string) url.URL {
	if u, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		return url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	} else if m := scpAddress.FindStringSubmatch(address); m != nil && !strings.Contains(address, "://") {
		return url.URL{Scheme: "ssh", Host: m[1], Path: m[2]}
	}
	return url.URL{}
}

// originKey gives the forms of one address the same key, and leaves credentials out of it.
func originKey(address, root string) string {
	if u, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		address = strings.ToLower(u.Host) + u.Path
	} else if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest[strings.LastIndex(rest, "@")+1:]
	} else if m := scpAddress.FindStringSubmatch(address); m != nil {
		address = strings.ToLower(m[1]) + "/" + m[2]
	} else if !filepath.IsAbs(address) {
		address = filepath.Join(root, address)
	}
	return strings.TrimSuffix(strings.TrimSuffix(filepath.Clean(address), "/.git"), ".git")
}

func (r *Repo) objects() string { return filepath.Join(r.commonDir, "objects") }

// Resolve returns the commit that a revision names, or false.
func (r *Repo) Resolve(ctx context.Context, revision string) (run.Commit, bool) {
	out, err := r.git.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return run.Commit(out), err == nil
}

// OwnIgnores returns the patterns that the user ignores here beside those of .gitignore. configHome is the XDG folder.
func (r *Repo) OwnIgnores(ctx context.Context, configHome string) string {
	global, _ := r.git.run(ctx, "config", "--path", "--default", filepath.Join(configHome, "git/ignore"), "core.excludesFile")
	var patterns []string
	for _, file := range []string{global, filepath.Join(r.commonDir, "info/exclude")} {
		data, _ := disk.ReadFile(os.OpenFile, file, 1<<20) // Neither need exist.
		patterns = append(patterns, string(data))
	}
	return strings.Join(patterns, "\n")
}

// Ignores reports whether git ignores a path, given relative to Root.
func (r *Repo) Ignores(ctx context.Context, path string) bool {
	_, err := r.git.run(ctx, "check-ignore", "--quiet", "--", path)
	return err == nil
}

// Files lists those of the working tree that git does not ignore, in order.
func (r *Repo) Files(ctx context.Context) ([]string, error) {
	files, err := r.git.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	slices.Sort(files)
	return files, err
}
