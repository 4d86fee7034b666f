package forgetest

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// MergeStyle is a way to merge a pull request. The names are Gitea's, and but for the last, GitHub's.
type MergeStyle string

// The ways to merge.
const (
	MergeCommit MergeStyle = "merge"
	Squash      MergeStyle = "squash"
	Rebase      MergeStyle = "rebase"
	FastForward MergeStyle = "fast-forward-only"
)

// mergeScripts set c to the new tip of the branch $target, for the commit $head. Git's commands for that need a work tree.
var mergeScripts = map[MergeStyle]string{
	MergeCommit: `c=$(git commit-tree -p $target -p $head -m Merge $(git merge-tree --write-tree $target $head))`,
	Squash:      `c=$(git commit-tree -p $target -m Squash $(git merge-tree --write-tree $target $head))`,
	Rebase: `c=$target; for old in $(git rev-list --reverse $target..$head); do
		c=$(git log -1 --format=%B $old | GIT_COMMITTER_NAME=Forge git commit-tree -p $c $(git merge-tree --write-tree $target $old)); done`,
	FastForward: `git merge-base --is-ancestor $target $head; c=$head`,
}

var closes = regexp.MustCompile(`(?i)\b(?:closes|fixes) #(\d+)`)

// AllowOnly has GitHub's stand-in refuse other methods, and GitLab's use this one. GitHub never fast-forwards.
// GitLab rebases only on the pull request's own branch, which is no merge.
func (s *standIn) AllowOnly(style MergeStyle) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.style = style
	return style != map[string]MergeStyle{"github": FastForward, "gitlab": Rebase}[s.kind]
}

func (s *standIn) Merge(number int) { s.as(number, func(i *item) { s.merge(i, s.tip(i)) }) }

// merge reports whether the head is the one that is expected.
func (s *standIn) merge(i *item, head string) bool {
	if s.tip(i) != head {
		return false
	}
	script := mergeScripts[cmp.Or(s.style, MergeCommit)]
	i.merge = s.git(fmt.Sprintf("target=%s head=%s; %s; git update-ref refs/heads/$target $c; echo $c", i.target, head, script))
	i.closed = true
	for _, m := range closes.FindAllStringSubmatch(i.body, -1) {
		n, _ := strconv.Atoi(m[1]) // They are digits.
		s.items[n-1].closed = true
	}
	return true
}

func (p giteaPeople) AllowOnly(style MergeStyle) bool {
	p.do(Dev, "PATCH", "", object{
		"has_pull_requests": true, "default_merge_style": style, "allow_rebase_explicit": false,
		"allow_merge_commits": style == MergeCommit, "allow_squash_merge": style == Squash,
		"allow_rebase": style == Rebase, "allow_fast_forward_only_merge": style == FastForward,
	})
	return true
}
