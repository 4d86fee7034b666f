package doctor

import (
	"fmt"
	"testing"

	"pawl/internal/forge/forgetest"
)

func TestARuleOnSignaturesIsNamedUnlessPawlSigns(t *testing.T) {
	site := forgetest.GitHub(t)
	site.SetPolicy(forgetest.Policy{Signatures: true, Lacks: []string{"workflow"}})
	for signs, want := range map[bool]string{false: "[forge token forge rules]", true: "[forge token]"} {
		var (
			report Report
			names  []string
		)
		checkObstacles(t.Context(), &report, site.Adapter(t), "", signs)
		for _, check := range report.Checks {
			names = append(names, check.Name)
		}
		if fmt.Sprint(names) != want || !report.OK {
			t.Errorf("with signing %v: got %+v, want the warnings %s", signs, report, want)
		}
	}
}
