package checkout

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pawl/internal/diagnosis"
	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/sandbox"
	"pawl/internal/workspace"
)

var (
	// credentialNames are the files and directories that Pawl never suggests showing to a command.
	// The path comes from the command's output, which the repository controls.
	credentialNames = strings.Fields(".ssh .gnupg .aws .azure gcloud gh .kube .docker .netrc .git-credentials .npmrc " +
		".pypirc .claude .codex .gemini shadow")
	// systemDirs have other content in each sandbox.
	systemDirs = []string{"/proc", "/sys", "/dev"}
)

// pathFinder looks for a path that a command did not find, among the user's own files.
type pathFinder struct {
	repo *git.Repo
	// workspace is where the command ran, and dir is its working directory there.
	workspace *workspace.Workspace
	dir       string
	userHome  string
	stateDir  string
}

// locate implements [diagnosis.Facts.Locate].
func (f pathFinder) locate(ctx context.Context, name string) (diagnosis.Place, string) {
	name = filepath.Clean(strings.TrimPrefix(name, f.workspace.Dir+"/"))
	isCredential := func(part string) bool { return slices.Contains(credentialNames, part) }
	if slices.ContainsFunc(strings.Split(name, "/"), isCredential) {
		return diagnosis.Nowhere, ""
	}
	if !filepath.IsAbs(name) {
		return f.locateIgnored(ctx, name)
	}
	if inHome, ok := strings.CutPrefix(name, f.workspace.Home()+"/"); ok {
		if f.userHome != "" && exists(filepath.Join(f.userHome, inHome)) && !exists(name) {
			return diagnosis.Home, "~/" + inHome
		}
		return diagnosis.Nowhere, ""
	}
	if f.mayExpose(name) && exists(name) && f.isHidden(ctx, name) {
		return diagnosis.Hidden, name
	}
	return diagnosis.Nowhere, ""
}

// locateIgnored looks for a relative path in the user's repository. A test may run in any directory below the gate's,
// so the path is also tried without the steps that lead up from there.
func (f pathFinder) locateIgnored(ctx context.Context, name string) (diagnosis.Place, string) {
	below := name
	for strings.HasPrefix(below, "../") {
		below = strings.TrimPrefix(below, "../")
	}
	for _, file := range []string{filepath.Join(f.dir, name), filepath.Join(f.dir, below), below} {
		onlyUserHasIt := exists(filepath.Join(f.repo.Root, file)) && !exists(filepath.Join(f.workspace.Dir, file))
		if filepath.IsLocal(file) && onlyUserHasIt && f.repo.Ignores(ctx, file) {
			return diagnosis.Ignored, file
		}
	}
	return diagnosis.Nowhere, ""
}

// mayExpose reports whether `expose` is a reasonable fix for a path.
func (f pathFinder) mayExpose(name string) bool {
	isInside := func(dir string) bool { return disk.Within(dir, name) }
	holdsPrivate := disk.Within(name, f.userHome) || disk.Within(name, f.stateDir)
	return !holdsPrivate && !isInside(f.stateDir) && !slices.ContainsFunc(systemDirs, isInside)
}

// isHidden asks the sandbox itself whether a path cannot be read.
func (f pathFinder) isHidden(ctx context.Context, name string) bool {
	exit, err := f.workspace.Run(ctx, sandbox.Command{
		Script:  `head -c 1 "$PAWL_PATH" || ls "$PAWL_PATH/"`,
		Env:     []string{"PAWL_PATH=" + name},
		Timeout: time.Minute,
	})
	return err == nil && !exit.OK()
}

// exists reports whether a path is a regular file or a directory. A socket or a device would lead out of the sandbox.
func exists(name string) bool {
	info, err := os.Stat(name)
	return err == nil && (info.Mode().IsRegular() || info.IsDir())
}
