package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/run"
)

const (
	// lfsFilter is the name of the filter of Git LFS.
	lfsFilter = "lfs"
	// lfsObjectLine starts the line of a pointer that names its object.
	lfsObjectLine = "oid sha256:"
	// maxPointerBytes is the size of the largest pointer.
	maxPointerBytes = 1024

	// lfsCommand runs git-lfs for a checkout. It runs in an empty repository inside the checkout's git directory, so it
	// reads no .lfsconfig of the checkout and has no server to contact.
	lfsCommand = `cd "$GIT_DIR/lfs" && exec env -i PATH="$PATH" GIT_DIR="$GIT_DIR/lfs" ` +
		`GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null git-lfs filter-process`
)

// lfsObject is the SHA-256 digest of a file's content, in hexadecimal.
type lfsObject string

// parseLFSObject returns the object that some lines of a pointer name, or "" if they name none.
func parseLFSObject(lines string) lfsObject {
	if len(lines) > maxPointerBytes {
		return ""
	}
	for line := range strings.Lines(lines) {
		digest, ok := strings.CutPrefix(strings.TrimSpace(line), lfsObjectLine)
		if ok && len(digest) == 64 && strings.Trim(digest, "0123456789abcdef") == "" {
			return lfsObject(digest)
		}
	}
	return ""
}

// readPointer returns the object that a file points to, or "" if the file is not a pointer.
func readPointer(file string) lfsObject {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := disk.ReadFile(os.OpenFile, file, maxPointerBytes) // A larger file is no pointer.
	return parseLFSObject(string(data))
}

// lfsStorage is a directory in which Git LFS keeps objects.
type lfsStorage string

func (r *Repo) lfsStorage() lfsStorage {
	return lfsStorage(resolvePath(r.commonDir, cmp.Or(r.settings.lfsStorage, "lfs")))
}

func (s *Store) lfsStorage() lfsStorage { return lfsStorage(filepath.Join(s.dir, "lfs")) }

func (s lfsStorage) objectsDir() string { return filepath.Join(string(s), "objects") }

func (s lfsStorage) path(object lfsObject) string {
	return filepath.Join(s.objectsDir(), string(object[:2]), string(object[2:4]), string(object))
}

func (s lfsStorage) has(object lfsObject) bool {
	_, err := os.Stat(s.path(object))
	return err == nil
}

func (s lfsStorage) isEmpty() bool {
	entries, _ := os.ReadDir(s.objectsDir()) // Most repositories do not have the directory.
	return len(entries) == 0
}

// copyTo copies an object into another storage. The copy gets its name only once it is on disk.
func (s lfsStorage) copyTo(to lfsStorage, object lfsObject) error {
	source, err := os.Open(s.path(object))
	if err != nil {
		return err
	}
	defer source.Close()
	tempDir := filepath.Join(string(to), "tmp")
	if err := errors.Join(os.MkdirAll(tempDir, 0o755), os.MkdirAll(filepath.Dir(to.path(object)), 0o755)); err != nil {
		return err
	}
	draft, err := os.CreateTemp(tempDir, "pawl-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, source)
	if err := errors.Join(err, draft.Chmod(0o644), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), to.path(object))
}

// usesLFS reports whether the user's git keeps files in Git LFS in a way that Pawl can reproduce.
func (r *Repo) usesLFS() bool {
	if !r.settings.filters[lfsFilter].isDefined() || r.settings.lfsExtensions {
		return false
	}
	_, installed := disk.LookPath("git-lfs", os.Getenv("PATH"))
	return installed
}

// createLFSRepo creates the repository in which [lfsCommand] runs. It adds new objects to the store's storage, and
// finds the user's objects through an alternate. A file whose object is in neither place remains a pointer.
func createLFSRepo(gitDir string, store, user lfsStorage) error {
	dir := filepath.Join(gitDir, "lfs")
	alternate := filepath.Join(dir, "user", "objects")
	// Git LFS looks for an alternate's objects in the directory lfs beside the alternate.
	link := filepath.Join(dir, "user", "lfs")
	err := errors.Join(
		os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
		os.MkdirAll(alternate, 0o700),
		os.RemoveAll(link),
		os.Symlink(string(user), link),
	)
	if err != nil {
		return err
	}
	return disk.WriteFiles(dir, map[string]string{
		"HEAD":                    "ref: refs/heads/none\n",
		"objects/info/alternates": alternate + "\n",
		"config": "[core]\n\tbare = true\n[lfs]\n\tskipdownloaderrors = true\n" +
			"\tstorage = " + quoteConfig(string(store)) + "\n",
	})
}

// addedPointers returns the paths of the pointers that a git command which prints patches adds, by their objects.
func addedPointers(ctx context.Context, git runner, command ...string) (map[lfsObject]string, error) {
	paths := map[lfsObject]string{}
	err := eachAddition(ctx, git, slices.Concat(command, []string{"-G^" + lfsObjectLine}), func(path, lines string) error {
		if object := parseLFSObject(lines); object != "" {
			paths[object] = path
		}
		return nil
	})
	return paths, err
}

// copyLFSObjects copies the objects that the history of a commit has gained since base from the store.
// It fails if a pointer would be delivered without its object.
func (r *Repo) copyLFSObjects(ctx context.Context, store *Store, base, commit run.Commit) error {
	pointers, err := addedPointers(ctx, store.git, append([]string{"log", "--format="}, revisionRange(commit, base)...)...)
	if err != nil {
		return err
	}
	for object, path := range pointers {
		switch {
		case r.lfsStorage().has(object):
		case store.lfsStorage().has(object):
			err = store.lfsStorage().copyTo(r.lfsStorage(), object)
		default:
			err = store.checkNeedsNoObject(ctx, base, commit, path, object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkNeedsNoObject returns an error unless a pointer in a commit can be delivered without its object: the history of
// base has the same pointer, or the file is not kept in Git LFS and only looks like a pointer.
func (s *Store) checkNeedsNoObject(ctx context.Context, base, commit run.Commit, path string, object lfsObject) error {
	dir := newScratchPath(s.dir)
	defer os.RemoveAll(dir)
	// The store's own info/attributes overrides every filter.
	git := s.git.withGitDir(dir, s)
	if err := createGitDir(dir, commit, userRules{}.gitDirFiles(dir, formatConfig(objectFormatOf(commit)))); err != nil {
		return err
	}
	filter, err := git.withTempIndex(ctx, commit, func(git runner) (string, error) {
		byPath, err := git.attributes(ctx, []string{path}, "--cached")
		return byPath[path].filter, err
	})
	if err != nil || filter != lfsFilter {
		return err
	}
	earlier, err := s.git.run(ctx, "log", "-1", "--format=%H", "-S"+string(object), string(base), "--")
	if err != nil || earlier != "" {
		return err
	}
	return fmt.Errorf("%q is kept in Git LFS, and this machine does not have its new content: "+
		"resume the run on the machine where it began", path)
}

// pushLFSObjects uploads the objects that the remote needs for a commit. The hook that usually does so does not run.
func (r *Repo) pushLFSObjects(ctx context.Context, remote string, commit run.Commit) error {
	if !r.settings.filters[lfsFilter].isDefined() || r.lfsStorage().isEmpty() {
		return nil
	}
	_, err := r.runRemote(ctx, r.git, "lfs", "push", "--", remote, string(commit))
	return err
}

// pruneLFSObjects removes the objects that no run has added. The user's repository has those that checkouts need.
func (s *Store) pruneLFSObjects(ctx context.Context) error {
	storage := s.lfsStorage()
	if err := os.RemoveAll(filepath.Join(string(storage), "logs")); err != nil || storage.isEmpty() {
		return err
	}
	wanted, err := addedPointers(ctx, s.git, "log", "--format=", "--glob="+runRefPrefix+"*", "^"+lastImportRef)
	if err != nil {
		return err
	}
	return filepath.WalkDir(storage.objectsDir(), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || wanted[lfsObject(entry.Name())] != "" {
			return err
		}
		return os.Remove(file)
	})
}
