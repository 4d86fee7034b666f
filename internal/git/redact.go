package git

import (
	"context"
	"strings"

	"pawl/internal/run"
	"pawl/internal/secret"
)

// redactedRefs holds a ref for each file that has been found to hold a credential. The ref is named for the file's
// object and points to a redacted copy, which is the form of git's replacement refs.
const redactedRefs = "refs/redacted/"

// redacting returns a runner to which the files that were marked by [Store.Redact] appear without their credentials.
func (s *Store) redacting() runner { return s.git.with("GIT_REPLACE_REF_BASE=" + redactedRefs) }

// Redact has diffs show some files of a commit without their credentials from now on. By the time that somebody asks
// for a diff, Pawl may no longer know them: a key may have been changed, or a repository removed.
func (s *Store) Redact(ctx context.Context, commit run.Commit, leaks []Leak, detect Detector) error {
	tree, err := s.Tree(ctx, commit)
	if err != nil {
		return err
	}
	for i, leak := range leaks {
		if i > 0 && leaks[i-1].Path == leak.Path {
			continue
		}
		if err := s.redactFile(ctx, leak.Path, tree[leak.Path], detect); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) redactFile(ctx context.Context, path string, entry Entry, detect Detector) error {
	content, err := s.Read(ctx, entry)
	if err != nil {
		return err
	}
	found, err := detect(ctx, path, string(content))
	if err != nil || len(found) == 0 {
		return err
	}
	// A file that is full of credentials is hidden whole, since each value takes a pass over it.
	text := secret.Mark + "\n"
	if len(found) <= fewPatterns {
		var values secret.Known
		for _, finding := range found {
			values = values.With(finding.Value)
		}
		text = values.Redact(string(content))
	}
	redacted, err := s.Write(ctx, []byte(text))
	if err != nil || redacted.Object == entry.Object {
		return err
	}
	return s.setRef(ctx, redactedRefs+entry.Object, run.Commit(redacted.Object))
}

// dropRedacted removes the refs to the copies of files that the store no longer has.
func (s *Store) dropRedacted(ctx context.Context) error {
	originals, err := s.git.run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", redactedRefs)
	if err != nil || originals == "" {
		return err
	}
	answers, err := s.git.feed(ctx, originals+"\n", "cat-file", "--batch-check")
	if err != nil {
		return err
	}
	var deletions strings.Builder
	for answer := range strings.SplitSeq(answers, "\n") {
		if object, gone := strings.CutSuffix(answer, " missing"); gone {
			deletions.WriteString("delete " + redactedRefs + object + "\n")
		}
	}
	_, err = s.git.feed(ctx, deletions.String(), "update-ref", "--stdin")
	return err
}
