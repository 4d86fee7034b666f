package deliver

import (
	"context"
	"regexp"
	"strings"

	"pawl/internal/run"
)

// maxTemplate is the most characters of a template that go into a pull request.
const maxTemplate = 8000

var (
	// templatePath matches the files in which GitHub, GitLab, Gitea and Forgejo look for a default template.
	templatePath = regexp.MustCompile(`(?i)^((\.(github|gitea|forgejo)/|docs/)?pull_request_template(\.md|\.txt)?|` +
		`\.gitlab/merge_request_templates/default\.md)$`)
	// notForReaders matches what a template says to the forge or to the author: front matter, comments and commands.
	notForReaders = regexp.MustCompile(`(?ms)\A---\n.*?\n---$|<!--.*?-->|^/[a-z_]+( [^\n]*)?$`)
)

// template returns the pull request template of a commit, ready to post, or "" if there is none that can be read.
// The commit must be the base, because the agent can write any file of the change.
func (p *Publisher) template(ctx context.Context, base run.Commit) string {
	tree, _ := p.Store.Tree(ctx, base) // A missing template is no reason to hold back a change.
	for _, path := range tree.Paths() {
		if !templatePath.MatchString(path) {
			continue
		}
		if content, err := p.Store.ReadText(ctx, base, path); err == nil {
			content = notForReaders.ReplaceAllString(strings.ReplaceAll(content, "\r\n", "\n"), "")
			return sanitizeWithin(strings.TrimSpace(content), maxTemplate)
		}
	}
	return ""
}
