package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/mcp"
	"pawl/internal/metered"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/sandbox"
)

// equip gives a job's spec the parts of this machine that it runs on. After a [MissingKeyError], the job is complete but for that key.
func (a *App) equip(ctx context.Context, d declarations, job *runner.Job) error {
	spec := &job.Spec
	var err error
	if what := needsForge(*spec); what != "" {
		if job.Forge, err = a.connect(ctx, d, true); err != nil {
			return fmt.Errorf("%s needs a forge, and %w", what, err)
		}
	}
	if err := a.equipWorkspaces(ctx, d, job); err != nil {
		return err
	}
	// A command that holds a secret would be redacted in the ledger, and so be another command when the run is resumed.
	if slices.ContainsFunc(job.Secrets, func(value string) bool { return declares(*spec, value) }) {
		return errors.New("a gate, setup or precheck spells out one of your keys or tokens, which Pawl will not store: use a pattern, or a variable passed with `env`")
	}
	chosen, err := a.model(d.userConfig, spec.Model)
	job.Model, spec.Model, spec.NoModelReason, spec.Billing = chosen.Model, chosen.name, "", chosen.billing
	spec.Window = chosen.Window
	// Evals need their judges, even where the work needs no model.
	judgesErr := a.equipModels(d, job)
	var serversErr error
	job.Servers, serversErr = a.servers(d.userConfig, spec.MCP)
	for _, server := range spec.MCP {
		if server.URL != "" && serversErr == nil {
			job.Servers[server.Name] = mcp.Outside{Guard: job.Workspaces.Guard()}
		}
	}
	// An agent on its own login needs no model, though the evals of a checklist do.
	if spec.Agent.Unmetered && !slices.ContainsFunc(spec.Plan, func(item run.PlanItem) bool { return item.Evals != nil }) {
		job.Model, spec.Model, spec.Billing, err = metered.Model{Window: defaultWindow}, "", "", nil
	}
	if err := a.equipAgent(d.userConfig, job); err != nil {
		return err
	}
	parts := *job
	job.Pattern = func(spec run.Spec) pattern.Pattern { return a.pattern(parts, spec) }
	_, byRule := job.Pattern(*spec).(pattern.Reporter)
	if idle := spec.Pattern == run.PatternIssues && !spec.Level.Writes(); (byRule || idle) && isAbsent(err) {
		spec.Model, spec.NoModelReason, spec.Billing, err = "", err.Error(), "", nil
	}
	if err := cmp.Or(err, judgesErr, serversErr); err != nil {
		return err
	}
	return a.measureOllama(ctx, d.userConfig, job)
}

// equipWorkspaces gives a job what it takes to run commands.
func (a *App) equipWorkspaces(ctx context.Context, d declarations, job *runner.Job) error {
	spec, grant := &job.Spec, a.grantFor(d)
	job.Repo = d.repo
	if job.Sandbox == nil {
		job.Sandbox = func(ctx context.Context) (*sandbox.Sandbox, error) { return a.sandbox(ctx, d.userConfig, grant) }
	}
	w := &job.Workspaces
	w.Dir, w.Store, w.Machine = a.repoDir(spec.Repo), a.store(spec.Repo), a.machine(d.repo)
	w.Access = access(d.userConfig.Access, grant.Access)
	if err := checkHosts(w, spec.Hosts); err != nil {
		// Only a run that comes to need a sandbox fails, as with any other network that cannot be given.
		job.Sandbox = func(context.Context) (*sandbox.Sandbox, error) { return nil, err }
	}
	if spec.Level.Writes() {
		w.Ignore = d.repo.OwnIgnores(ctx, cmp.Or(a.env["XDG_CONFIG_HOME"], a.expand("~/.config")))
	}
	var err error
	if w.Grant, err = a.granted(ctx, d.repo, grant); err != nil {
		return err
	}
	job.Declared = d.declared
	job.Secrets, err = a.secrets(ctx, d.userConfig, *w, *spec)
	return err
}

// equipModels names each eval's judge, by default the run's own model, and finds the price and the key of those and of each subagent's.
func (a *App) equipModels(d declarations, job *runner.Job) (first error) {
	job.Models = map[string]metered.Model{}
	choose := func(whose, name string) chosenModel {
		m, err := a.model(d.userConfig, name)
		if err != nil {
			first = cmp.Or(first, fmt.Errorf("%s: %w", whose, err))
		}
		job.Models[m.name] = m.Model
		return m
	}
	judges := func(evals []run.Eval, model string) []run.Eval {
		evals = slices.Clone(evals)
		for i, eval := range evals {
			evals[i].Model = choose("the judge of the eval "+eval.Name, cmp.Or(eval.Model, model)).name
		}
		return evals
	}
	spec := &job.Spec
	spec.Evals, spec.Subagents = judges(spec.Evals, spec.Model), slices.Clone(spec.Subagents)
	for i, agent := range spec.Subagents {
		if spec.Subagents[i].Evals = judges(agent.Evals, spec.Model); agent.Model != "" {
			m := choose("the subagent "+agent.Name, agent.Model)
			spec.Subagents[i].Model, spec.Subagents[i].Billing = m.name, m.billing
		}
	}
	return first
}

// servers returns those of the user's MCP servers that a spec names.
func (a *App) servers(user config.User, named []run.MCPServer) (map[string]mcp.Outside, error) {
	servers := map[string]mcp.Outside{}
	for _, server := range named {
		if server.Run+server.URL != "" {
			continue // It is the repository's, and gets nothing of a server of the user's that has the same name.
		}
		own, ok := user.MCP[server.Name]
		if !ok {
			return nil, fmt.Errorf("the MCP server %[1]s has neither `command` nor `url`, so define it in %[2]s:\nmcp:\n  %[1]s: {command: PROGRAM, env: [VARIABLE]}", server.Name, a.configFile())
		}
		for _, name := range server.Tools {
			if own.Tools != nil && !slices.Contains(own.Tools, name) {
				return nil, fmt.Errorf("%s does not allow the tool %s of the MCP server %s", a.configFile(), name, server.Name)
			}
		}
		outside := mcp.Outside{Run: own.Run, URL: own.URL, Token: strings.TrimSpace(a.env[own.TokenEnv]), Env: []string{"PATH=" + a.env["PATH"], "HOME=" + a.env["HOME"]}}
		for _, name := range append(slices.Clip(own.Env), own.TokenEnv) {
			if name != "" && a.env[name] == "" {
				return nil, MissingKeyError{Model: "the MCP server " + server.Name, Variable: name}
			} else if name != "" {
				outside.Env = append(outside.Env, name+"="+a.env[name])
			}
		}
		servers[server.Name] = outside
	}
	return servers, nil
}
