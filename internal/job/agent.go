package job

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pawl/internal/agent/external"
	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/meter"
	"pawl/internal/modelclient"
	"pawl/internal/project"
	"pawl/internal/provider"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/text"
)

const (
	// defaultAgentIdleTimeout is how long an external agent may show no activity.
	defaultAgentIdleTimeout = 30 * time.Minute
	// defaultRunsPerDay limits an unmetered agent, which no cap in dollars can limit.
	defaultRunsPerDay = 5
)

// completeAgent returns the full settings of the agent that a loop or a flag specifies, according to the user's current
// configuration. The built-in agent is the zero value.
func completeAgent(named run.Agent, user config.User, configFile string) (run.Agent, error) {
	if named.Name == "" || named.Name == config.BuiltInAgent {
		return run.Agent{}, nil
	}
	agent, isDefined := user.Agents[named.Name]
	if !isDefined {
		agent = run.Agent{Name: named.Name, Command: named.Command, IdleTimeout: named.IdleTimeout}
	}
	if agent.Command == "" {
		agent.CLI = cmp.Or(agent.CLI, agent.Name)
	}
	adapter, isKnown := external.Adapters[agent.CLI]
	if !isKnown && agent.Command == "" {
		known := strings.Join(slices.Sorted(maps.Keys(external.Adapters)), ", ")
		return agent, fmt.Errorf("there is no agent %q: use %s, %s, or define it in %s:\n"+
			"agents:\n  %[1]s: {command: [PROGRAM, ARGUMENT]}", agent.Name, known, config.BuiltInAgent, configFile)
	}
	agent.IdleTimeout = cmp.Or(agent.IdleTimeout, defaultAgentIdleTimeout)
	if !agent.Unmetered {
		return agent, nil
	}
	agent.RunsPerDay = cmp.Or(agent.RunsPerDay, defaultRunsPerDay)
	if agent.Login == nil {
		agent.Login = adapter.Login
	}
	for _, name := range adapter.Hosts {
		agent.Hosts = append(slices.Clip(agent.Hosts), run.Host{Name: name, Port: 443})
	}
	return agent, nil
}

// chooseAgent completes a spec's agent. If the agent is a CLI that Pawl knows, it also makes sure that the CLI can use
// the spec's model. modelIsExplicit is true if the loop or a flag chose the model, which is then never replaced.
func (b Builder) chooseAgent(spec *run.Spec, modelIsExplicit bool) error {
	agent, err := completeAgent(spec.Agent, b.project.User, b.session.Home.ConfigFile())
	if err != nil {
		return err
	}
	spec.Agent = agent
	switch {
	case agent.Name == "":
		return nil
	case spec.Kind == run.KindInterview, spec.Subagents != nil, spec.MCP != nil, spec.GoTools != nil:
		return fmt.Errorf("an interview, subagents, MCP servers and Go tools need the built-in agent, and not %s: "+
			"use --agent %s", agent.Name, config.BuiltInAgent)
	case agent.Unmetered && needsSupervisor(*spec):
		return fmt.Errorf("a plan's supervisor is the built-in agent, which cannot use the login of %s: "+
			"give a checklist with --spec, or use a metered agent", agent.Name)
	case agent.Unmetered, agent.CLI == "":
		return nil
	}

	dialect := external.Adapters[agent.CLI].Dialect
	if b.project.Models().Speaks(spec.Model, dialect) {
		return nil
	}
	fallback := provider.DefaultModel(dialect)
	if modelIsExplicit {
		return fmt.Errorf("%s cannot speak to %s: choose a model like %s", agent.Name, spec.Model, fallback)
	}
	if spec.Model != "" {
		note := fmt.Sprintf("%s cannot speak to %s, so it gets %s", agent.Name, spec.Model, fallback)
		spec.Notes = append(spec.Notes, note)
	}
	spec.Model = fallback
	return nil
}

// resolveAgent gives a job what its external agent needs from this machine.
func (b Builder) resolveAgent(j *runner.Job) error {
	agent := j.Spec.Agent
	if agent.Name == "" {
		return nil
	}
	// With a key granted to the repository, the agent could bypass the gateway, or bill the key instead of its login.
	for _, name := range home.KeyVariables(b.project.User) {
		delete(j.Workspaces.Grant.Env, name)
	}
	machine := j.Workspaces.Machine
	if agent.CLI != "" && !machine.Installed(agent.CLI) {
		return fmt.Errorf("%s is not on PATH: install it, or use --agent %s", agent.CLI, config.BuiltInAgent)
	}
	j.External.Readable = machine.PathsFor(agent.CLI + agent.Command)
	models := b.project.Models()
	j.External.Model = func(dialect *meter.Dialect, id string) (modelclient.Model, error) {
		// The job is read at the time of the call, because the model's sizes are measured after this function is made.
		return models.ResolveForAgent(provider.Model{Model: j.Model, Name: j.Spec.Model}, id, dialect)
	}
	if !agent.Unmetered {
		return nil
	}

	login := project.AgentLogin(b.session.Home.Env, agent)
	files, err := login.Read()
	if err != nil {
		return err
	}
	if agent.CLI != "" && len(files) == 0 && len(login.Env) == 0 {
		return fmt.Errorf("%s has no login in ~/%s: log in with it, or name a variable that holds one in its `env`",
			agent.Name, strings.Join(agent.Login, " or ~/"))
	}
	j.External.Login = login
	// A loop that was paused because its login was refused continues once this digest has changed.
	j.External.LoginDigest = text.Digest(fmt.Sprint(files, login.Env))
	return nil
}
