package registry

import (
	"errors"
	"testing"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/toolchain"
)

func TestEveryEcosystemHasABackend(t *testing.T) {
	for _, e := range ecosystem.All() {
		if backends[e].newLookup == nil {
			t.Errorf("%s is missing from backends", e)
		}
	}
}

func TestAnUnreadablePyprojectIsNamedInTheError(t *testing.T) {
	files := toolchain.Files{Read: func(string) (string, error) { return "", errors.New("too large") }}
	_, err := newPythonLookup(&Client{}, &lockfile.Project{File: "uv.lock"}, files)
	if err == nil || err.Error() != "pyproject.toml: too large" {
		t.Errorf("got %v, want an error about pyproject.toml", err)
	}
}
