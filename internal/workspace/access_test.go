package workspace

import (
	"strings"
	"testing"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

func TestSetupFailsClosedInASandboxThatCannotHoldItToHosts(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		c := &Config{
			Dir: t.TempDir(), Sandbox: &sandbox.Sandbox{Mode: sandbox.Landlock}, Access: Access{SetupAll: allowed},
			Machine: toolchain.Survey(toolchain.Env{"HOME": t.TempDir(), "NPM_TOKEN": "npm-secret"}),
		}
		w := bareWorkspace(t, c)
		base, err := w.confineBaseSetup()
		testenv.Must(t, err)
		change, err := w.confineChangeSetup()
		testenv.Must(t, err)
		if has := strings.Contains(strings.Join(base.spec.Env, " "), "npm-secret"); has != allowed || !base.spec.Network {
			t.Errorf("allowed: %t, and setup on the base has the token: %t", allowed, has)
		}
		if change.spec.Network != allowed || strings.Contains(strings.Join(change.spec.Env, " "), "npm-secret") {
			t.Errorf("allowed: %t, and setup on a change has %+v", allowed, change.spec)
		}
		for _, explained := range []string{base.explain(""), change.explain("")} {
			if strings.Contains(explained, "`setup_network: all`") == allowed {
				t.Errorf("allowed: %t, and a failure says %q", allowed, explained)
			}
		}
	}
}

func TestAHostThatOnlyTheRepositoryListsCostsSetupItsCredentials(t *testing.T) {
	box, err := sandbox.Choose(t.Context(), sandbox.Landlock, "")
	if err != nil || !box.HasDoors() {
		testenv.Missing(t, "Landlock with a network namespace or a broker")
	}
	c := &Config{
		Sandbox: box, Hosts: []run.Host{{Name: "pypi.test", Port: 443}, {Name: "api.test"}},
		Machine: toolchain.Survey(toolchain.Env{"HOME": t.TempDir(), "PIP_INDEX_URL": "https://me:secret@pypi.test/simple"}),
	}
	if got := c.credentials(); got.given || !strings.Contains(got.denial, "api.test") {
		t.Errorf("given: %t, because %q", got.given, got.denial)
	}
	if c.Access.SetupHosts = []run.Host{{Name: "api.test"}}; !c.credentials().given {
		t.Error("the user's own setting does not give them back")
	}
}

func bareWorkspace(t *testing.T, c *Config) *Workspace {
	t.Helper()
	c.Store = git.OpenStore(t.TempDir())
	return new(Lease).open(c, c.Dir, "work")
}
