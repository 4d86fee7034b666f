package deliver

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"pawl/internal/forge"
	"pawl/internal/run"
)

// applySettings sets the labels, assignees and reviewers of a pull request, unless that has been done.
// Each name is sent by itself, so that one which the forge refuses does not keep the others from being set.
func (p *Publisher) applySettings(ctx context.Context, proposal *run.Proposal) error {
	if proposal.HasSettings {
		return nil
	}
	settings := p.config.PullSettings
	for _, list := range []struct {
		what  string
		names []string
		add   func(context.Context, int, string) error
	}{
		{"label", settings.Labels, p.Forge.AddLabel},
		{"assignee", settings.Assignees, p.Forge.Assign},
		{"reviewer", settings.Reviewers, p.Forge.RequestReview},
	} {
		for _, name := range list.names {
			err := list.add(ctx, proposal.Number, name)
			if refusal, ok := forge.AsRefusal(err); ok {
				why := cmp.Or(refusal.Message, http.StatusText(refusal.Status))
				const format = "the forge refused the %s %s: %s. Check `pull_request` in the configuration"
				err = p.config.Note(ctx, fmt.Sprintf(format, list.what, name, why))
			}
			if err != nil {
				return err
			}
		}
	}
	proposal.HasSettings = true
	return p.Records.Save(ctx, *proposal)
}
