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
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/skill"
	"pawl/internal/tool"
	"pawl/internal/verify"
)

// Code is what a program adds to a run in Go. It is not stored, so whoever goes on with the run must give it again.
type Code struct {
	Tools []tool.Tool
	Gates map[string]verify.Func
}

func (c Code) toolNames() (names []string) {
	for _, t := range c.Tools {
		names = append(names, t.Name)
	}
	return names
}

// give hands the code to a job, whose spec must call for just that.
func (c Code) give(job *runner.Job) error {
	job.Tools, job.Gates = c.Tools, c.Gates
	gates := job.Spec.Gates
	for _, agent := range job.Spec.Subagents {
		gates = slices.Concat(gates, agent.Gates)
	}
	if !slices.Equal(job.Spec.GoTools, c.toolNames()) || slices.ContainsFunc(gates, func(g run.Gate) bool { return g.Run == "" && c.Gates[g.Name] == nil }) {
		return errors.New("the run has tools or gates that are written in Go, so only a program that gives the same ones can go on with it")
	}
	return nil
}

// Skills returns those of this repository, if there is one, and of the user.
func (a *App) Skills(ctx context.Context) []skill.Found {
	root := ""
	if repo, err := a.repository(ctx); err == nil {
		root = repo.Root
	}
	return append([]skill.Found{}, skill.Find(root, a.env["HOME"])...)
}

// chooseSkills sets a spec's skills. One that is not asked for by name, and does not load, is only noted.
func (a *App) chooseSkills(spec *run.Spec, names []string) (err error) {
	found := skill.Find(spec.Root, a.env["HOME"])
	for _, f := range found {
		if f.Error != "" && names == nil {
			spec.Notes = append(spec.Notes, fmt.Sprintf("the skill %s is left out: %s", f.Name, f.Error))
		}
	}
	spec.Skills, err = skill.Choose(found, names)
	return err
}

// equipModels names each eval's judge, by default the run's own model, and finds the price and the key of those and of each subagent's.
func (a *App) equipModels(d declarations, job *runner.Job) (first error) {
	job.Models = map[string]runner.Model{}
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

// checkTeam checks a loop's skills, servers, webhooks and subagents against this machine.
func (a *App) checkTeam(c *Checkup, d declarations, loop config.Loop) {
	if _, err := skill.Choose(skill.Find(d.repo.Root, a.env["HOME"]), loop.Skills); err != nil {
		c.add("loop "+loop.Name, Failure, err.Error())
	}
	// Like a key, the user's own servers are often absent where declarations are checked.
	if _, err := a.servers(d.userConfig, loop.MCP); err != nil {
		c.add("loop "+loop.Name, Warning, err.Error())
	}
	for _, note := range a.missingWebhooks(d.userConfig, slices.Concat(loop.Notify, d.repoConfig.Notify)) {
		c.add("notify", Warning, note)
	}
	for _, agent := range loop.Subagents {
		if agent.Model != "" {
			a.checkModel(c, d.userConfig, agent.Model)
		}
	}
}
