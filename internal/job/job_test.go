package job

import (
	"slices"
	"strings"
	"testing"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/model/modeltest"
	"pawl/internal/project"
	"pawl/internal/provider"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

const userConfig = "model: mock/m\n" +
	"providers: {mock: {api: anthropic, base_url: 'http://127.0.0.1:1', key_env: MOCK_KEY}}\n" +
	"models: {mock/m: {price: {input: 3, output: 15}}}\n"

// newSession returns a session in a new repository, for a user whose state directory does not exist yet.
func newSession(t *testing.T, files map[string]string, env ...string) *home.Session {
	t.Helper()
	pawlHome := testenv.Dir(t, map[string]string{"config.yaml": userConfig})
	env = slices.Concat(testenv.Env(), []string{"HOME=" + pawlHome, "PAWL_HOME=" + pawlHome}, env)
	s, err := home.NewSession(testenv.Repo(t, files), env, nil)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, s.Close()) })
	return s
}

func TestAGoalIsResolvedIntoAJob(t *testing.T) {
	t.Parallel()
	const key = "a-made-up-key-0123456789"
	s := newSession(t, map[string]string{".pawl/config.yaml": "gates: {test: make test}\n"}, "MOCK_KEY="+key)
	testenv.Sh(t, s.Dir, "echo draft > uncommitted.txt")
	j, err := New(t.Context(), s, Request{
		Kind:      run.KindGoal,
		Text:      " Fix it ",
		MoreGates: config.GatesFor([]string{"test", "make lint"}),
		Overrides: Overrides{Budget: new(2 * run.Dollar)},
	})
	testenv.Must(t, err)

	spec := j.Spec
	if spec.Prompt != "Fix it" || spec.Level != run.L2 || spec.Model != "mock/m" || spec.RunCap() != 2*run.Dollar {
		t.Errorf("the spec is %+v", spec)
	}
	if len(spec.Gates) != 2 || spec.Gates[0].Run != "make test" || spec.Gates[1].Run != "make lint" {
		t.Errorf("the gates are %+v, want the repository's and then the added one", spec.Gates)
	}
	if spec.Base.Commit == spec.Base.Head {
		t.Error("the base does not include the uncommitted file")
	}
	if j.Model.Endpoint.Key != key || !slices.Contains(j.Secrets, key) || j.Forge != nil {
		t.Errorf("the job has the key %q, the secrets %q and the forge %v", j.Model.Endpoint.Key, j.Secrets, j.Forge)
	}
}

func TestMistakesAreFoundBeforeTheRun(t *testing.T) {
	t.Parallel()
	s := newSession(t, map[string]string{"README": "hello\n"})
	gates := config.GatesFor([]string{"true"})
	for want, req := range map[string]Request{
		"the text is empty":     {Kind: run.KindAsk, Text: " "},
		"without a gate":        {Kind: run.KindGoal, Text: "Fix it"},
		"needs a key":           {Kind: run.KindGoal, Text: "Fix it", Gates: gates},
		"needs a forge":         {Kind: run.KindGoal, Text: "Fix it", Gates: gates, PR: true},
		"has no plan to review": {Kind: run.KindGoal, Text: "Fix it", Strategy: run.Direct, ReviewPlan: true},
		"there is no agent":     {Kind: run.KindAsk, Text: "Why?", Overrides: Overrides{Agent: run.Agent{Name: "x"}}},
	} {
		if _, err := New(t.Context(), s, req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARuleBasedLoopNeedsNoKey(t *testing.T) {
	t.Parallel()
	j, err := New(t.Context(), newSession(t, map[string]string{"README": "hello\n"}),
		Request{Kind: run.KindLoop, Text: "deps"})
	testenv.Must(t, err)
	if j.Spec.Model != "" || !strings.Contains(j.Spec.NoModelReason, "MOCK_KEY") {
		t.Errorf("the model is %q, and the reason for having none is %q", j.Spec.Model, j.Spec.NoModelReason)
	}
}

func TestAPreviewWorksBeforeTheStateDirectoryExists(t *testing.T) {
	t.Parallel()
	s := newSession(t, map[string]string{".pawl/config.yaml": "gates: {test: make test}\n"})
	p, err := project.Load(t.Context(), s)
	testenv.Must(t, err)
	preview, err := NewBuilder(s, p).Preview(t.Context())
	if err != nil || len(preview.Gates) != 1 || !slices.Contains(preview.Paths, ".pawl/config.yaml") {
		t.Errorf("got %+v, %v", preview, err)
	}
}

func TestEveryOllamaModelOfAJobIsMeasured(t *testing.T) {
	server := modeltest.Start(nil)
	defer server.Close()
	server.SetOllamaWindow(40_000)
	models := provider.Resolver{Env: toolchain.Env{"OLLAMA_HOST": server.URL}}
	j := runner.Job{Spec: run.Spec{Model: "ollama/main", Evals: []run.Eval{{Model: "ollama/judge"}}}}
	testenv.Must(t, resolveMainModel(models, &j))
	testenv.Must(t, resolveHelperModels(models, &j))
	testenv.Must(t, measureOllama(t.Context(), models, &j))
	if j.Model.Window != 40_000 || j.Spec.Window != 40_000 || j.Models["ollama/judge"].Window != 40_000 ||
		!strings.Contains(j.Spec.Billing, "40,000 tokens") {
		t.Errorf("got %q, with the judges %+v", j.Spec.Billing, j.Models)
	}
}

func TestARunGetsItsSmallestShareOfThePeriodCaps(t *testing.T) {
	loop := run.Budget{run.PerRun: 5 * run.Dollar}
	spec := run.Spec{Caps: project.Caps(loop, run.Budget{run.PerMonth: 30 * run.Dollar}, nil)}
	limitToShare(&spec, func(c run.Cap) run.Money { return c.Amount / 10 })
	if spec.RunCap() != 3*run.Dollar || len(spec.Notes) != 1 {
		t.Errorf("the cap is %s, with the notes %q", spec.RunCap(), spec.Notes)
	}
}
