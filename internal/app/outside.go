package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pawl/internal/agent/external"
	"pawl/internal/config"
	"pawl/internal/meter"
	"pawl/internal/metered"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/text"
)

const (
	defaultIdle       = 30 * time.Minute
	defaultRunsPerDay = 5
)

// agent completes the agent that a loop or a flag names, from the user's configuration as it is now. The built-in agent has no name.
func (a *App) agent(user config.User, named run.Agent) (run.Agent, error) {
	agent, defined := user.Agents[named.Name]
	if named.Name == "" || named.Name == config.BuiltInAgent {
		return run.Agent{}, nil
	} else if !defined {
		agent = run.Agent{Name: named.Name, Command: named.Command, IdleTimeout: named.IdleTimeout}
	}
	if agent.Command == "" {
		agent.CLI = cmp.Or(agent.CLI, agent.Name)
	}
	adapter, known := external.Adapters[agent.CLI]
	if !known && agent.Command == "" {
		return agent, fmt.Errorf("there is no agent %q: use %s, %s, or define it in %s:\nagents:\n  %[1]s: {command: [PROGRAM, ARGUMENT]}",
			agent.Name, strings.Join(slices.Sorted(maps.Keys(external.Adapters)), ", "), config.BuiltInAgent, a.configFile())
	}
	if agent.IdleTimeout = cmp.Or(agent.IdleTimeout, defaultIdle); !agent.Unmetered {
		return agent, nil
	}
	if agent.RunsPerDay = cmp.Or(agent.RunsPerDay, defaultRunsPerDay); agent.Login == nil {
		agent.Login = adapter.Login
	}
	for _, name := range adapter.Hosts {
		agent.Hosts = append(slices.Clip(agent.Hosts), run.Host{Name: name, Port: 443})
	}
	return agent, nil
}

// chooseAgent sets a spec's agent and, for a CLI that Pawl knows, a model that it can speak to. chosen means that the model was asked for by name.
func (a *App) chooseAgent(user config.User, spec *run.Spec, chosen bool) (err error) {
	if spec.Agent, err = a.agent(user, spec.Agent); err != nil || spec.Agent.Name == "" {
		return err
	}
	name := spec.Agent.Name
	switch {
	case spec.Kind == run.KindGrill, spec.Subagents != nil, spec.MCP != nil, spec.GoTools != nil:
		return fmt.Errorf("an interview, subagents, MCP servers and Go tools need the built-in agent, and not %s: use --agent %s", name, config.BuiltInAgent)
	case spec.Agent.Unmetered && spec.Strategy == run.Plan && spec.Plan == nil:
		return fmt.Errorf("a plan's supervisor is the built-in agent, which cannot use the login of %s: give a checklist with --spec, or use a metered agent", name)
	case spec.Agent.Unmetered, spec.Agent.CLI == "":
		return nil
	}
	adapter := external.Adapters[spec.Agent.CLI]
	fallback := defaultModelFor(adapter.Dialect)
	providerName, _, _ := strings.Cut(spec.Model, "/")
	if p, _ := a.provider(user, strings.ToLower(providerName)); !speaks(p.API, adapter.Dialect) && chosen {
		return fmt.Errorf("%s cannot speak to %s: choose a model like %s", name, spec.Model, fallback)
	} else if !speaks(p.API, adapter.Dialect) {
		if spec.Model != "" {
			spec.Notes = append(spec.Notes, fmt.Sprintf("%s cannot speak to %s, so it gets %s", name, spec.Model, fallback))
		}
		spec.Model = fallback
	}
	return nil
}

// speaks reports whether a provider takes a dialect. One with either of OpenAI's may have the other too.
func speaks(api config.API, dialect *meter.Dialect) bool {
	openAI := func(d *meter.Dialect) bool { return d == meter.OpenAIChat || d == meter.OpenAIResponses }
	return dialects[api].Dialect == dialect || openAI(dialects[api].Dialect) && openAI(dialect)
}

// equipAgent gives a job what its outside agent needs of this machine.
func (a *App) equipAgent(user config.User, job *runner.Job) error {
	agent, machine := job.Spec.Agent, job.Workspaces.Machine
	if agent.Name == "" {
		return nil
	}
	// A key that the repository is given would be a way round the gateway, or would be billed in place of the login.
	for _, name := range keyNames(user) {
		delete(job.Workspaces.Grant.Env, name)
	}
	if agent.CLI != "" && !machine.Installed(agent.CLI) {
		return fmt.Errorf("%s is not on PATH: install it, or use --agent %s", agent.CLI, config.BuiltInAgent)
	}
	job.External.Readable = machine.Needs(agent.CLI + agent.Command)
	job.External.Model = func(dialect *meter.Dialect, name string) (metered.Model, error) {
		providerName, _, _ := strings.Cut(job.Spec.Model, "/")
		if p, err := a.provider(user, providerName); err != nil || !speaks(p.API, dialect) {
			return metered.Model{}, errors.Join(err, fmt.Errorf("it asked for %.80q over another API than that of the run's model, %s", name, job.Spec.Model))
		}
		m, err := a.model(user, providerName+"/"+name)
		if m.name == job.Spec.Model {
			m.Model = job.Model // Its sizes may have been measured.
		}
		for _, d := range dialects {
			if d.Dialect == dialect {
				m.Dialect, m.Connect = d.Dialect, d.Connect
			}
		}
		return m.Model, err
	}
	if !agent.Unmetered {
		return nil
	}
	return a.equipLogin(job)
}

func (a *App) equipLogin(job *runner.Job) error {
	agent, login := job.Spec.Agent, a.login(job.Spec.Agent)
	files, err := login.Read()
	if err == nil && agent.CLI != "" && len(files)+len(login.Env) == 0 {
		err = fmt.Errorf("%s has no login in ~/%s: log in with it, or name a variable that holds one in its `env`", agent.Name, strings.Join(agent.Login, " or ~/"))
	}
	// A loop that is paused for a refused login goes on once that has changed.
	job.External.Login, job.External.LoginDigest = login, text.Digest(fmt.Sprint(files, login.Env))
	return err
}

// login says where an unmetered agent's own login is.
func (a *App) login(agent run.Agent) *external.Login {
	login := &external.Login{Home: a.env["HOME"], Files: agent.Login}
	for _, name := range agent.Env {
		if value := a.env[name]; value != "" {
			login.Env = append(login.Env, name+"="+value)
		}
	}
	return login
}
