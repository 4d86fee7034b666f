package lockfile

import (
	"slices"
	"testing"

	"pawl/internal/pattern/deps/ecosystem"
)

func TestEveryEcosystemHasLockfiles(t *testing.T) {
	for _, e := range ecosystem.All() {
		if !slices.ContainsFunc(supported, func(set fileSet) bool { return set.ecosystem == e }) {
			t.Errorf("%s is missing from supported", e)
		}
	}
}
