package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/text"
)

// SnapshotMessage is the message of the commit that has the user's uncommitted changes.
const SnapshotMessage = "Uncommitted changes\n\nThe working tree as it was when the run started."

const leakNote = "the uncommitted changes to %s are left out, because they add a credential. " +
	"To give runs such a file, have git ignore it and list it under `carry` in your own configuration. " +
	"If it is not a real credential, commit it"

// CommitWorkingTree returns a base that matches the user's working tree: head, which the store must have, with a commit
// on top for any uncommitted changes. That commit is made in the store, and nothing is written to the user's
// repository. The commit omits the new and modified files in or under excluded, and the changes to any file that
// gains a credential.
func (s *Store) CommitWorkingTree(
	ctx context.Context, from *Repo, head StartPoint, excluded []string, detect Detector,
) (StartPoint, error) {
	entries, err := from.git.status(ctx)
	if err != nil {
		return head, err
	}
	if i := slices.IndexFunc(entries, statusEntry.isUnmerged); i >= 0 {
		return head, fmt.Errorf("%s has an unresolved conflict: finish or abort the merge or rebase first",
			entries[i].path())
	}
	entries = slices.DeleteFunc(entries, func(e statusEntry) bool {
		return !e.isDeleted() && isWithinAny(excluded, strings.TrimSuffix(e.path(), "/"))
	})
	changes := classifyChanges(ctx, from.git, entries, nil, MaxCheckpointBytes)
	if err := s.reviewSnapshot(ctx, from, head.Commit, &changes); err != nil {
		return head, err
	}
	if len(changes.skipped) > 0 {
		head.Notes = append(head.Notes, "left out of the starting point: "+text.List(changes.skipped))
	}
	if changes.isEmpty() {
		return head, nil
	}
	commit, leaks, err := commitWithoutLeaks(ctx, s, from, head.Commit, changes, detect)
	if err != nil {
		return head, err
	}
	if len(leaks) > 0 {
		head.Notes = append(head.Notes, fmt.Sprintf(leakNote, text.List(DescribeLeaks(leaks))))
	}
	if commit != head.Commit {
		head.Commit = commit
		head.Name += " with uncommitted changes"
	}
	return head, nil
}

// reviewSnapshot skips the user's changes that would be committed without their filter. It also drops the files that
// git lists as modified only because they were committed against their attributes.
func (s *Store) reviewSnapshot(ctx context.Context, from *Repo, head run.Commit, c *changes) error {
	if c.isEmpty() {
		return nil
	}
	files := c.paths()
	current, err := from.git.attributes(ctx, files)
	if err != nil || len(current) == 0 && !slices.ContainsFunc(files, isAttributesFile) {
		return err
	}
	tree, err := s.Tree(ctx, head)
	if err != nil {
		return err
	}
	_, err = from.git.withTempIndex(ctx, head, func(atHead runner) (string, error) {
		committed, err := atHead.attributes(ctx, files, "--cached")
		if err != nil {
			return "", err
		}
		var converted []string
		for _, file := range files {
			now, isConverted := current[file]
			switch was := committed[file].filter; {
			case now.filter != "" && !from.settings.filters[now.filter].isDefined():
				c.withhold(file, undefinedFilterReason(now.filter))
			case now.filter == "" && was != "" && was != lfsFilter:
				c.withhold(file, fmt.Sprintf("an uncommitted change to .gitattributes removes its git filter %q", was))
			case isConverted && now.filter == "" && was == "" && tree[file].IsFile():
				converted = append(converted, file)
			}
		}
		untouched, err := atHead.untouchedFiles(ctx, converted)
		for _, file := range untouched {
			c.drop(file)
		}
		return "", err
	})
	return err
}

// commitWithoutLeaks commits the changes that add no credential to the store, and returns the credentials that it
// omitted. It returns head if no change is left.
func commitWithoutLeaks(
	ctx context.Context, store *Store, from *Repo, head run.Commit, c changes, detect Detector,
) (run.Commit, []Leak, error) {
	// The files must be scanned as git stores them, after the user's filters have run. Until the scan has passed, the
	// new objects are quarantined in a directory that belongs to neither repository.
	quarantine := newScratchPath(store.dir)
	defer os.RemoveAll(quarantine)
	alternates := map[string]string{"info/alternates": filepath.Join(from.commonDir, "objects") + "\n"}
	if err := disk.WriteFiles(quarantine, alternates); err != nil {
		return "", nil, err
	}
	useQuarantine := "GIT_OBJECT_DIRECTORY=" + quarantine
	userGit := from.requiringFilters().withEnv(useQuarantine)
	quarantined := &Store{dir: store.dir, git: store.git.withEnv(useQuarantine)}

	commit, err := c.commitOnto(ctx, userGit, head)
	if err != nil {
		return "", nil, err
	}
	scanner := LeakScanner{store: quarantined, detect: detect, lfs: from.lfsStorage()}
	leaks, err := scanner.Scan(ctx, head, head, commit)
	if err != nil {
		return "", nil, err
	}
	if len(leaks) > 0 {
		if err := c.dropLeaks(ctx, userGit, head, commit, leaks); err != nil {
			return "", nil, err
		}
		if commit, err = c.commitOnto(ctx, userGit, head); err != nil {
			return "", nil, err
		}
	}
	if commit == head {
		return head, leaks, nil
	}
	return commit, leaks, transfer{from: userGit, to: store.git}.copy(ctx, commit, head)
}

// dropLeaks takes the leaking files out of the changes. commit must be the result of committing all of the changes.
func (c *changes) dropLeaks(ctx context.Context, git runner, head, commit run.Commit, leaks []Leak) error {
	leaking := map[string]bool{}
	for _, leak := range leaks {
		leaking[leak.Path] = true
	}
	before := len(c.added)
	c.added = slices.DeleteFunc(c.added, func(path string) bool { return leaking[path] })
	if before-len(c.added) != len(leaking) {
		return fmt.Errorf("uncommitted changes add a credential, and cannot be left out: %s. "+
			"Remove the credential, or commit it if it is not real", text.List(DescribeLeaks(leaks)))
	}
	// If a leaking file was renamed, its old name must remain. Otherwise the file would be lost under both names.
	renames, err := findRenames(ctx, git, head, commit)
	if err != nil {
		return err
	}
	c.removed = slices.DeleteFunc(c.removed, func(path string) bool { return leaking[renames[path]] })
	return nil
}

// findRenames maps the old path of each file that was renamed between two commits to its new path.
func findRenames(ctx context.Context, git runner, from, to run.Commit) (map[string]string, error) {
	// The threshold is low because a credential can be most of a small file, and keeping a file loses nothing.
	fields, err := git.list(ctx,
		"diff-tree", "-r", "-z", "-M10%", "-l0", "--diff-filter=R", "--name-status", string(from), string(to))
	if err != nil {
		return nil, err
	}
	renames := map[string]string{}
	for ; len(fields) >= 3; fields = fields[3:] {
		oldPath, newPath := fields[1], fields[2] // The first field is the status.
		renames[oldPath] = newPath
	}
	return renames, nil
}

// commitOnto commits the changes on top of head, without touching the index. It returns head if nothing differs.
func (c *changes) commitOnto(ctx context.Context, git runner, head run.Commit) (run.Commit, error) {
	tree, err := git.withTempIndex(ctx, head, func(git runner) (string, error) { return c.stage(ctx, git) })
	if err != nil {
		return "", err
	}
	headTree, err := git.run(ctx, "rev-parse", string(head)+"^{tree}")
	if err != nil {
		return "", err
	}
	if tree == headTree {
		return head, nil
	}
	return git.commitTree(ctx, tree, head, SnapshotMessage)
}
