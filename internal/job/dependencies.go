package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pawl/internal/modelclient"
	"pawl/internal/pattern"
	"pawl/internal/project"
	"pawl/internal/provider"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/sandbox"
	"pawl/internal/workspace"
)

// ResolveDependencies gives a job the parts of this machine that its spec needs: the forge, the workspaces, the models,
// the MCP servers, the external agent and the pattern. After a [provider.MissingKeyError], the job is complete apart
// from that key.
func (b Builder) ResolveDependencies(ctx context.Context, j *runner.Job) error {
	if j.Spec.Benchmark != nil {
		return b.resolveBenchmark(ctx, j)
	}
	var err error
	j.MintedTokens = b.session.Home.Minted.Values
	if j.Forge, err = b.requiredForge(ctx, j.Spec); err != nil {
		return err
	}
	if err := b.ResolveWorkspaces(ctx, j); err != nil {
		return err
	}
	if j.Spec.Level.Writes() {
		if err := b.committer(j.Spec).Check(ctx); err != nil {
			return err
		}
	}
	// A command that contains a secret would be redacted in the ledger, so a resumed run would get another command.
	if slices.ContainsFunc(j.Secrets, func(value string) bool { return project.SpecContains(j.Spec, value) }) {
		return errors.New("a gate, setup or precheck spells out one of your keys or tokens, " +
			"which Pawl will not store: use a pattern, or a variable passed with `env`")
	}

	// These errors are held back, because the job must be completed even if a key is missing.
	models := b.project.Models()
	modelErr := resolveMainModel(models, j)
	helpersErr := resolveHelperModels(models, j) // Evals need their judges, even if the work needs no model.
	serversErr := b.resolveServers(j)

	workersErr := b.resolveWorkers(ctx, j)
	if dropUnusedModel(j) {
		modelErr = nil
	}
	if err := b.resolveAgent(j); err != nil {
		return err
	}
	j.Pattern = patternFactory{env: b.session.Home.Env, model: j.Model, workspaces: j.Workspaces}.build
	if provider.IsUnavailable(modelErr) && canRunWithoutModel(j.Spec, j.Pattern(j.Spec)) {
		j.Spec.Model = ""
		j.Spec.Billing = ""
		j.Spec.NoModelReason = modelErr.Error()
		j.Spec = j.Spec.WithoutAttempts()
		modelErr, workersErr = nil, nil
	}
	if err := cmp.Or(modelErr, helpersErr, workersErr, serversErr); err != nil {
		return err
	}
	return measureOllama(ctx, models, j)
}

// dropUnusedModel removes a job's model if an unmetered agent does all the work, and reports whether it has.
// The evals of a checklist need a model too.
func dropUnusedModel(j *runner.Job) bool {
	items := j.Spec.Plan
	for _, feature := range j.Spec.Features {
		items = slices.Concat(items, feature.Plan)
	}
	if !j.Spec.Agent.Unmetered || slices.ContainsFunc(items, func(item run.PlanItem) bool { return item.Evals != nil }) {
		return false
	}
	j.Model = modelclient.Model{Window: provider.DefaultWindow}
	j.Spec.Model, j.Spec.Billing = "", ""
	return true
}

// canRunWithoutModel reports whether a pattern can write a rule-based report, or has no work for a model at this level.
func canRunWithoutModel(spec run.Spec, p pattern.Pattern) bool {
	_, isRuleBased := p.(pattern.Reporter)
	return isRuleBased || spec.Pattern == run.PatternIssues && !spec.Level.Writes()
}

// ResolveWorkspaces gives a job what it needs to run commands, and the secrets that those commands could come across.
func (b Builder) ResolveWorkspaces(ctx context.Context, j *runner.Job) error {
	h := b.session.Home
	p := b.project
	grant := p.Grant()
	j.Repo = p.Repo
	j.AuditInput = p.AuditInput

	w := &j.Workspaces
	w.Dir = h.State().RepoDir(p.Key)
	if j.Spec.Tier == run.TierTrial {
		w.UseForTrial(j.Spec.TrialDir)
	}
	w.Store = p.Store()
	w.Machine = p.Machine()
	w.Access = project.MergeAccess(p.User.Access, grant.Access)
	if j.Spec.Level.Writes() {
		w.Ignore = p.Repo.UserIgnorePatterns(ctx, h.XDGConfigDir())
	}

	if err := checkHosts(w, j.Spec.Hosts); err != nil {
		// The run fails only if it comes to need a sandbox, as with any other network access that cannot be given.
		j.Sandbox = func(context.Context) (*sandbox.Sandbox, error) { return nil, err }
	} else if j.Sandbox == nil {
		j.Sandbox = func(ctx context.Context) (*sandbox.Sandbox, error) {
			return project.ChooseSandbox(ctx, h.Env, p.User, grant)
		}
	}

	var err error
	if w.Grant, err = p.ReadGrant(ctx, grant); err != nil {
		return err
	}
	j.Secrets, err = p.Secrets(ctx, *w, j.Spec)
	return err
}

// checkHosts refuses a private IP address in `network` before anything is spent.
// The proxy checks host names when it connects to them.
func checkHosts(w *workspace.Config, hosts []run.Host) error {
	if len(hosts) == 0 {
		return nil
	}
	guard := w.Guard()
	for _, host := range hosts {
		if err := guard.CheckLiteral(host); err != nil {
			return fmt.Errorf("`network` has %w", err)
		}
	}
	return nil
}
