package app

import (
	"fmt"
	"slices"

	"pawl/internal/run"
)

// holdToDefaultCap keeps a repository from deciding by itself that a run may cost more than the default.
// A budget in the user's own configuration, or a flag, takes the place of the default.
func holdToDefaultCap(req Request, spec *run.Spec) {
	bounded := slices.ContainsFunc(spec.Caps, func(c run.Cap) bool { return c.Scope == run.ScopeUser || c.Amount <= defaultCap })
	if bounded || req.Kind != run.KindLoop || req.Overrides.Budget != nil {
		return
	}
	spec.Notes = append(spec.Notes, fmt.Sprintf(
		"the loop declares %s a run and gets %s, as you have set no cap: to allow more, set `budget` in your own configuration",
		spec.RunCap(), defaultCap))
	Overrides{Budget: new(defaultCap)}.apply(spec)
}
