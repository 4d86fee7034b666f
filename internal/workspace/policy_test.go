package workspace

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/testenv"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

func TestSetupFailsClosedInASandboxThatCannotLimitItToHosts(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		c := &Config{
			Dir:     t.TempDir(),
			Store:   git.OpenStore(t.TempDir()),
			Sandbox: &sandbox.Sandbox{Mode: sandbox.Landlock},
			Access:  Access{SetupAll: allowed},
			Machine: toolchain.InspectMachine(toolchain.Env{"HOME": t.TempDir(), "NPM_TOKEN": "npm-secret"}),
		}
		p := newWorkspace(c, c.decideCredentials(), c.Dir, workRole).policy
		base, err := p.forBaseSetup()
		testenv.Must(t, err)
		change, err := p.forChangeSetup()
		testenv.Must(t, err)

		hasToken := func(s setupSandbox) bool { return strings.Contains(strings.Join(s.spec.Env, " "), "npm-secret") }
		if hasToken(base) != allowed || !base.spec.Network {
			t.Errorf("allowed: %t, and setup on the base has %+v", allowed, base.spec)
		}
		if hasToken(change) || change.spec.Network != allowed {
			t.Errorf("allowed: %t, and setup on a change has %+v", allowed, change.spec)
		}
		for _, explained := range []string{base.explain(""), change.explain("")} {
			if strings.Contains(explained, "`setup_network: all`") == allowed {
				t.Errorf("allowed: %t, and a failure says %q", allowed, explained)
			}
		}
	}
}

func TestSetupGetsNoCredentialsIfTheRepositoryListsAnotherHost(t *testing.T) {
	box, err := sandbox.Choose(t.Context(), sandbox.Landlock, "")
	if err != nil || !box.CanForwardPorts() {
		testenv.Missing(t, "Landlock with a network namespace or a broker")
	}
	env := toolchain.Env{"HOME": t.TempDir(), "PIP_INDEX_URL": "https://me:secret@pypi.test/simple"}
	c := &Config{
		Sandbox: box,
		Machine: toolchain.InspectMachine(env),
		hosts:   []run.Host{{Name: "pypi.test", Port: 443}, {Name: "api.test"}},
	}
	if got := c.decideCredentials(); got.given || !strings.Contains(got.denial, "api.test") {
		t.Errorf("given: %t, because %q", got.given, got.denial)
	}
	c.Access.SetupHosts = []run.Host{{Name: "api.test"}}
	if !c.decideCredentials().given {
		t.Error("setup gets no credentials although the user allows the host")
	}
}

func TestOnlyThePrefetchReachesTheStorageOfTheGoProxy(t *testing.T) {
	box, err := sandbox.Choose(t.Context(), sandbox.Auto, os.Getenv("PATH"))
	if err != nil || !box.CanForwardPorts() {
		testenv.Missing(t, "a sandbox that can limit setup to some hosts")
	}
	c := &Config{
		Dir:     t.TempDir(),
		Store:   git.OpenStore(t.TempDir()),
		Sandbox: box,
		Machine: toolchain.InspectMachine(toolchain.Env{"HOME": t.TempDir(), "PATH": "/usr/bin"}),
		setup:   run.Setup{Run: "npm ci && go mod download"},
	}
	setup, err := newWorkspace(c, c.decideCredentials(), c.Dir, workRole).policy.forChangeSetup()
	testenv.Must(t, err)
	prefetch, script := setup.forPrefetch(c, c.setup.Run)

	storage := run.Host{Name: "storage.googleapis.com", Port: 443}
	if !slices.Contains(prefetch.proxy.Hosts, storage) || slices.Contains(setup.proxy.Hosts, storage) {
		t.Errorf("%q can reach %s, and setup can reach %s", script, prefetch.proxy.Hosts, setup.proxy.Hosts)
	}
	if path := toolchain.ParseEnv(prefetch.spec.Env)["PATH"]; path != c.Machine.Env["PATH"] {
		t.Errorf("the prefetch has the PATH %s", path)
	}
}

// The digest is the stored key of a finished setup and of a green base.
func TestPolicyDigestCoversTheRules(t *testing.T) {
	c := &Config{setup: run.Setup{Run: "make | tail"}, Sandbox: &sandbox.Sandbox{Mode: sandbox.Bubblewrap}}
	p := &policy{config: c}
	expect := func(access string) {
		t.Helper()
		if p.digest() != text.Digest("2", "make | tail", "bubblewrap", access) {
			t.Errorf("the digest is not that of %q", access)
		}
	}
	expect("false [] map[] {map[] map[] []} {[] [] false []} false map[]")
	c.Access.SetupAll = true
	expect("false [] map[] {map[] map[] []} {[] [] true []} false map[]")
	p.credentials.given = true
	expect("false [] map[] {map[] map[] []} {[] [] true []} true map[]")
}
