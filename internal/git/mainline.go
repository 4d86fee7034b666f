package git

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"pawl/internal/run"
)

// Patch names the change between two commits, the same on any base that it applies to.
func (s *Store) Patch(ctx context.Context, from, to run.Commit) (string, error) {
	diff, err := s.git.run(ctx, "diff-tree", "-p", "-U0", "--binary", string(from), string(to), "--")
	if err != nil {
		return "", err
	}
	id, err := s.git.feed(ctx, diff+"\n", "patch-id", "--stable")
	id, _, _ = strings.Cut(id, " ")
	return id, err
}

// Logged is a commit, with its message.
type Logged struct {
	Commit  run.Commit
	Message string
}

// Since lists the commits of a history from a time on, newest first.
func (r *Repo) Since(ctx context.Context, tip run.Commit, t time.Time) (log []Logged, err error) {
	entries, err := r.git.list(ctx, "log", "-z", "--no-show-signature", "--format=%H%n%B", fmt.Sprintf("--since=@%d", t.Unix()), string(tip), "--")
	for _, entry := range entries {
		commit, message, _ := strings.Cut(entry, "\n")
		log = append(log, Logged{run.Commit(commit), message})
	}
	return log, err
}

// SameChange returns the commit of a history that makes the same change as another, as a squash or a cherry-pick does, or none.
func (r *Repo) SameChange(ctx context.Context, tip, commit run.Commit) run.Commit {
	marked, _ := r.git.run(ctx, "rev-list", "--cherry-mark", "--right-only", "--no-merges", string(commit)+"..."+string(tip), "--") // The commit may be gone.
	for line := range strings.Lines(marked) {
		if same, ok := strings.CutPrefix(line, "="); ok {
			return run.Commit(strings.TrimSpace(same))
		}
	}
	return ""
}

// Mainlines returns the commits that a change lands in, as far as this clone knows: the tips of the named or the
// usual branches, here and on the remote. With none of those it is HEAD, unless that is a branch of Pawl's.
func (r *Repo) Mainlines(ctx context.Context, branch string) (tips []run.Commit) {
	args := []string{"for-each-ref", "--format=%(objectname)", "refs/remotes/" + r.remote + "/HEAD"}
	for _, name := range []string{cmp.Or(branch, "main"), cmp.Or(branch, "master")} {
		args = append(args, "refs/heads/"+name, "refs/remotes/"+r.remote+"/"+name)
	}
	out, _ := r.git.run(ctx, args...) // Without them there is only less to learn.
	for tip := range strings.FieldsSeq(out) {
		tips = append(tips, run.Commit(tip))
	}
	if head, err := r.Head(ctx); tips == nil && err == nil && !strings.HasPrefix(head.Name, BranchPrefix) {
		return []run.Commit{head.Commit}
	}
	return tips
}

// Message returns the message of a commit.
func (s *Store) Message(ctx context.Context, commit run.Commit) (string, error) {
	return s.git.run(ctx, "log", "-1", "--format=%B", string(commit), "--")
}
