package doctor

import (
	"context"
	"errors"

	"pawl/internal/forge"
	"pawl/internal/project"
)

// checkForge tries the forge's token, if origin is on a forge.
func checkForge(ctx context.Context, report *Report, p *project.Project) {
	api, err := p.ConnectForge(ctx, project.EnvOrGH)
	if errors.Is(err, project.ErrNoForge) {
		return
	} else if err != nil {
		report.add("forge", Warning, err.Error())
		return
	}
	account, err := api.Me(ctx)
	if err == nil {
		_, err = api.OpenPulls(ctx)
	}
	report.addOutcome("forge", p.Repo.Origin.Host+", as "+account, forge.ShortenError(err))
	if err == nil {
		checkObstacles(ctx, report, api, p.Config.Base, p.Config.Commit != nil && p.Config.Commit.Sign)
	}
}

// checkObstacles only warns, because goals and reports work whatever the forge allows.
func checkObstacles(ctx context.Context, report *Report, api forge.Reader, base string, signs bool) {
	obstacles, err := api.Obstacles(ctx, base)
	for _, obstacle := range obstacles {
		switch {
		case obstacle.Kind == forge.MissingRight:
			report.add("forge token", Warning, obstacle.Text)
		case obstacle.Kind == forge.BranchRule, !signs:
			report.add("forge rules", Warning, obstacle.Text)
		}
	}
	if err != nil {
		report.add("forge", Warning, "its rights and rules could not be read: "+forge.ShortenError(err).Error())
	}
}
