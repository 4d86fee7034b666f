package forgetest

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// MergeStyle is a way to merge a pull request. The values are Gitea's names, which GitHub shares except for the last.
type MergeStyle string

// The merge styles.
const (
	MergeCommit MergeStyle = "merge"
	Squash      MergeStyle = "squash"
	Rebase      MergeStyle = "rebase"
	FastForward MergeStyle = "fast-forward-only"
)

// mergeScripts merge the commit $head into the branch $target, and set c to the branch's new tip. They use plumbing
// commands, because git merge and git rebase need a working tree.
var mergeScripts = map[MergeStyle]string{
	MergeCommit: `c=$(git commit-tree -p $target -p $head -m Merge $(git merge-tree --write-tree $target $head))`,
	Squash:      `c=$(git commit-tree -p $target -m Squash $(git merge-tree --write-tree $target $head))`,
	Rebase: `c=$target; for old in $(git rev-list --reverse $target..$head); do
		tree=$(git merge-tree --write-tree $target $old)
		c=$(git log -1 --format=%B $old | GIT_COMMITTER_NAME=Forge git commit-tree -p $c $tree); done`,
	FastForward: `git merge-base --is-ancestor $target $head; c=$head`,
}

var closes = regexp.MustCompile(`(?i)\b(?:closes|fixes) #(\d+)`)

// AllowOnly makes the fake GitHub refuse other styles, and the fake GitLab use this style. GitHub never fast-forwards.
// GitLab rebases only the pull request's own branch, which does not merge it.
func (s *fake) AllowOnly(style MergeStyle) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.style = style
	return style != map[string]MergeStyle{"github": FastForward, "gitlab": Rebase}[s.kind]
}

func (s *fake) Merge(number int) { s.withItem(number, func(i *item) { s.merge(i, s.tip(i)) }) }

// merge merges a pull request if it has the given head, and reports whether it did.
func (s *fake) merge(i *item, head string) bool {
	if s.tip(i) != head {
		return false
	}
	script := mergeScripts[cmp.Or(s.style, MergeCommit)]
	const frame = "target=%s head=%s; %s; git update-ref refs/heads/$target $c; echo $c"
	i.merge = s.git(fmt.Sprintf(frame, i.target, head, script))
	i.closed, i.queued = true, false
	i.merged = time.Now().Truncate(time.Second)
	i.updated = i.merged
	for _, m := range closes.FindAllStringSubmatch(i.body, -1) {
		n, _ := strconv.Atoi(m[1]) // The pattern matches only digits.
		s.items[n-1].closed = true
	}
	return true
}

func (p giteaUsers) AllowOnly(style MergeStyle) bool {
	p.do(Dev, "PATCH", "", object{
		"has_pull_requests":             true,
		"default_merge_style":           style,
		"allow_rebase_explicit":         false,
		"allow_merge_commits":           style == MergeCommit,
		"allow_squash_merge":            style == Squash,
		"allow_rebase":                  style == Rebase,
		"allow_fast_forward_only_merge": style == FastForward,
	})
	return true
}

func (s *fake) RequireCurrent() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requiresCurrent = true
}

// isOutdated reports whether a pull request cannot be merged until it has the tip of its target.
func (s *fake) isOutdated(i *item) bool {
	return s.requiresCurrent && !i.closed && s.git(fmt.Sprintf("git rev-list %s..%s", s.tip(i), i.target)) != ""
}

func (s *fake) UpdateBranch(number int) {
	s.withItem(number, func(i *item) {
		const frame = "target=%s head=%s; %s; git update-ref refs/heads/$target $c"
		s.git(fmt.Sprintf(frame, i.branch, i.target, mergeScripts[MergeCommit]))
	})
}

// RequireCurrent also makes Pawl's account an admin, because Gitea shows the rule to nobody else.
func (p giteaUsers) RequireCurrent() {
	p.do(Dev, "PUT", "/collaborators/"+Bot, object{"permission": "admin"})
	rule := object{"rule_name": "main", "enable_push": true, "block_on_outdated_branch": true}
	p.do(Dev, "POST", "/branch_protections", rule)
}

func (p giteaUsers) UpdateBranch(number int) {
	p.do(Dev, "POST", fmt.Sprintf("/pulls/%d/update", number), nil)
}
