package git

import (
	"context"
	"strings"

	"pawl/internal/run"
	"pawl/internal/secret"
)

// redactedRefPrefix starts one ref for each file that has been found to contain a credential. The ref is named after
// the file's object and points to a redacted copy, which is the form of git's replacement refs.
const redactedRefPrefix = "refs/redacted/"

// withRedactions returns a runner that reads the redacted copy of each file that has one.
func withRedactions(git runner) runner {
	return git.withEnv("GIT_REPLACE_REF_BASE=" + redactedRefPrefix)
}

// Redact makes all future diffs show the leaking files of a commit without their credentials. The leaks must be sorted
// by path. The redaction is stored because Pawl may not know the credentials by the time that the user asks for a diff:
// a key may have been changed, or a repository removed.
func (s LeakScanner) Redact(ctx context.Context, commit run.Commit, leaks []Leak) error {
	tree, err := s.store.Tree(ctx, commit)
	if err != nil {
		return err
	}
	for i, leak := range leaks {
		if i > 0 && leaks[i-1].Path == leak.Path {
			continue
		}
		if err := s.redactFile(ctx, leak.Path, tree[leak.Path]); err != nil {
			return err
		}
	}
	return nil
}

func (s LeakScanner) redactFile(ctx context.Context, path string, original Entry) error {
	content, err := s.store.Read(ctx, original)
	if err != nil {
		return err
	}
	findings, err := s.detect(ctx, path, string(content))
	if err != nil || len(findings) == 0 {
		return err
	}
	redacted, err := s.store.Write(ctx, []byte(redactFindings(string(content), findings)))
	if err != nil || redacted.Object == original.Object {
		return err
	}
	return s.store.setRef(ctx, redactedRefPrefix+original.Object, redacted.Object)
}

// redactFindings returns content without the credentials. It hides all of a file that is full of credentials, because
// each credential takes a pass over the file.
func redactFindings(content string, findings []secret.Finding) string {
	if len(findings) > maxSearchValues {
		return secret.Mark + "\n"
	}
	var secrets secret.Known
	for _, finding := range findings {
		secrets = secrets.With(finding.Value)
	}
	return secrets.Redact(content)
}

// pruneRedactions removes the refs to redacted copies whose originals have been garbage collected.
func pruneRedactions(ctx context.Context, git runner) error {
	originals, err := git.run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", redactedRefPrefix)
	if err != nil || originals == "" {
		return err
	}
	replies, err := git.runWithInput(ctx, originals+"\n", "cat-file", "--batch-check")
	if err != nil {
		return err
	}
	var orphans []string
	for reply := range strings.SplitSeq(replies, "\n") {
		if object, missing := strings.CutSuffix(reply, " missing"); missing {
			orphans = append(orphans, redactedRefPrefix+object)
		}
	}
	return deleteRefs(ctx, git, orphans)
}
