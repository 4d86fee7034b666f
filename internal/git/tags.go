package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

// tagsDir is the directory of the store that contains an object directory for each set of annotated tags.
// Like the layers of history, those directories never change and can always be recreated.
const tagsDir = "tags"

// Tags are those of the user's tags that point into the history of one commit. The zero value has no tags.
type Tags struct {
	// packedRefs lists the tags in the format of git's file packed-refs.
	packedRefs string
	// objectDir contains the objects of the annotated tags. It is empty if there are none.
	objectDir string
}

// ImportTags returns the user's tags in the history of a commit. Any other tag would reveal commits that a checkout
// does not have. There are no tags if the user's repository does not have the commit.
func (s *Store) ImportTags(ctx context.Context, from *Repo, commit run.Commit) (Tags, error) {
	out, err := from.git.run(ctx,
		"for-each-ref", "--merged="+string(commit), "--format=%(objectname) %(refname) %(*objectname)", "refs/tags")
	if err != nil {
		if _, exists := from.Resolve(ctx, string(commit)); !exists && ctx.Err() == nil {
			return Tags{}, nil
		}
		return Tags{}, err
	}
	if out == "" {
		return Tags{}, nil
	}
	// The store stays shallow after the user has deepened the clone.
	var history []run.Commit
	if readShallow(s.dir) != "" {
		commits, err := s.git.run(ctx, "rev-list", string(commit), "--")
		if err != nil {
			return Tags{}, err
		}
		history = slices.Sorted(slices.Values(parseCommits(commits)))
	}
	var refs, annotated []string
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		object, ref, target := fields[0], fields[1], fields[0]
		if len(fields) > 2 {
			target = fields[2]
		}
		if _, inHistory := slices.BinarySearch(history, run.Commit(target)); history != nil && !inHistory {
			continue
		}
		refs = append(refs, object+" "+ref)
		if target != object {
			annotated = append(annotated, object)
		}
	}
	tags := Tags{packedRefs: joinLines(refs)}
	if annotated == nil {
		return tags, nil
	}
	tags.objectDir = filepath.Join(s.dir, tagsDir, text.Digest(annotated...))
	return tags, s.copyTagObjects(ctx, from, annotated, commit, tags.objectDir)
}

// copyTagObjects creates a directory with the objects of tags in the history of a commit, unless the directory exists.
// Another process may be creating the same directory, and the first to finish wins.
func (s *Store) copyTagObjects(ctx context.Context, from *Repo, tags []string, commit run.Commit, dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	draft := newScratchPath(s.dir)
	defer os.RemoveAll(draft)
	err := errors.Join(os.MkdirAll(filepath.Join(draft, "pack"), 0o700), os.MkdirAll(filepath.Dir(dir), 0o700))
	if err != nil {
		return err
	}
	objects := transfer{from: from.git, to: s.git.withEnv("GIT_OBJECT_DIRECTORY=" + draft)}
	if err := objects.copyRevisions(ctx, append(tags, "^"+string(commit))); err != nil {
		return err
	}
	if err := os.Rename(draft, dir); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}
