package checkout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// RedGateHints describes how a workspace differs from the user's own checkout. Each difference may explain why
// a gate that passes for the user fails here.
func (p *Provider) RedGateHints(ctx context.Context) (hints []string) {
	const dotenv = ".env"
	repo, spec := p.config.Repo, p.journal.Spec()
	_, carried := p.config.Workspaces.Grant.Carry[dotenv]
	if _, err := os.Stat(filepath.Join(repo.Root, dotenv)); err == nil && !carried && repo.Ignores(ctx, dotenv) {
		const format = "the gates do not see your ignored %[1]s. " +
			"If they need it, add this to your own configuration: repos: {%[2]q: {carry: [%[1]s]}}"
		hints = append(hints, fmt.Sprintf(format, dotenv, repo.Root))
	}
	attributes, _ := p.Store().ReadText(ctx, spec.Base.Commit, ".gitattributes") // Most repositories have none.
	if strings.Contains(attributes, "filter=lfs") {
		hints = append(hints, "the gates see a file in Git LFS as a pointer unless your clone has its content. "+
			"To download that, run `git lfs install` and `git lfs fetch`")
	}
	if !spec.OpenNetwork && p.lease != nil {
		hints = append(hints, p.config.Workspaces.Sandbox.NoLoopbackHint)
	}
	return hints
}
