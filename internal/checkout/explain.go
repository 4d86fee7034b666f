package checkout

import (
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"pawl/internal/diagnosis"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/workspace"
)

// maxTrialTime limits each gate that is tried without CI=true, where a test runner may wait for changes forever.
const maxTrialTime = 5 * time.Minute

// GateAdvice returns what may fix each red gate, by the gate's name. results are those of [Provider.CheckBase].
// There is no advice for an ordinary failure of a test.
func (p *Provider) GateAdvice(ctx context.Context, results []run.GateResult) (map[string][]string, error) {
	advice := map[string][]string{}
	lastUnexplained := -1
	for i, result := range results {
		if result.Base != run.Red || result.Passed {
			continue
		}
		facts, err := p.facts(ctx, result.Dir)
		if err != nil {
			return nil, err
		}
		advice[result.Name] = diagnosis.Advice(diagnosis.Symptoms(result.Output), facts)
		if len(advice[result.Name]) == 0 && result.Run != "" {
			lastUnexplained = i
		}
	}
	if lastUnexplained < 0 {
		return advice, nil
	}

	// The gates before a red one are run too, because they may build what it needs.
	trials, err := p.tryWithoutCI(ctx, p.journal.Spec().Gates[:lastUnexplained+1])
	for i, trial := range trials {
		if line := compareWithoutCI(results[i], trial); line != "" {
			advice[results[i].Name] = append(advice[results[i].Name], line)
		}
	}
	return advice, err
}

// SetupAdvice returns what may fix a setup or a sidecar that has failed on the base.
func (p *Provider) SetupAdvice(ctx context.Context, failed *workspace.SetupError) ([]string, error) {
	facts, err := p.facts(ctx, "")
	if err != nil {
		return nil, err
	}
	if facts.Setup = failed.Run == p.journal.Spec().Setup.Run; facts.Setup {
		facts.OpenNetwork = p.lease.BaseSetupHasOpenNetwork()
	}
	symptoms := diagnosis.Symptoms(failed.Output)
	// The `ready` command of a sidecar that has not started is always refused.
	symptoms = slices.DeleteFunc(symptoms, func(s diagnosis.Symptom) bool { return s.Cause == diagnosis.RefusedPort })
	return diagnosis.Advice(symptoms, facts), nil
}

// facts describes the sandbox of a command that runs in a directory of the repository.
func (p *Provider) facts(ctx context.Context, dir string) (diagnosis.Facts, error) {
	lease, err := p.Lease(ctx)
	if err != nil {
		return diagnosis.Facts{}, err
	}
	spec, config := p.journal.Spec(), p.config.Workspaces
	finder := pathFinder{repo: p.config.Repo, workspace: lease.Check, stateDir: config.Dir, dir: dir}
	finder.userHome, _ = os.UserHomeDir() // Without a home directory, no path is found there.
	return diagnosis.Facts{
		Repo:        p.config.Repo.Root,
		OpenNetwork: spec.OpenNetwork,
		Sidecars:    len(spec.Sidecars) > 0,
		Root:        os.Geteuid() == 0,
		Variables:   slices.Collect(maps.Keys(config.Grant.Env)),
		Locate:      func(name string) (diagnosis.Place, string) { return finder.locate(ctx, name) },
	}, nil
}

// tryWithoutCI runs gates on the base without the variable CI, because no output shows that a test depends on it.
// That takes time, so it returns no results unless the repository's source reads the variable.
func (p *Provider) tryWithoutCI(ctx context.Context, gates []run.Gate) ([]run.GateResult, error) {
	base := p.journal.Spec().Base.Commit
	lines, err := p.Store().Search(base).Grep(ctx, diagnosis.CIWords()...)
	if err != nil || !slices.ContainsFunc(lines, readsCI) {
		return nil, err
	}
	verifier, err := p.Verifier(ctx)
	if err != nil {
		return nil, err
	}
	verifier.Gates = slices.Clone(gates)
	for i, gate := range gates {
		if gate.Run != "" {
			verifier.Gates[i].Run = diagnosis.WithoutCI(gate.Run)
			verifier.Gates[i].Timeout = min(gate.Timeout, maxTrialTime)
		}
	}
	return verifier.OnCommit(ctx, base)
}

// readsCI reports whether a line reads the variable CI, in a file that a gate may run.
func readsCI(line git.Line) bool {
	isProseOrCI := strings.HasPrefix(line.Path, ".git") || path.Ext(line.Path) == ".md"
	return !isProseOrCI && diagnosis.ReadsCI(line.Text)
}

// compareWithoutCI returns the advice for a red gate that has done better without the variable CI, or "".
func compareWithoutCI(result, trial run.GateResult) string {
	switch {
	case result.Passed, result.Run == "":
		return ""
	case trial.Tests != nil && result.Tests != nil:
		// A test that is skipped without CI is no longer failing either, but it has not passed.
		fixed := trial.Tests.Passed - result.Tests.Passed
		if fixed <= 0 || len(trial.Tests.Failed) >= len(result.Tests.Failed) {
			return ""
		}
		return diagnosis.CIAdvice(result.Run, len(trial.Tests.Failed))
	case trial.Passed:
		return diagnosis.CIAdvice(result.Run, 0)
	default:
		return ""
	}
}
