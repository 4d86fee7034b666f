package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/glob"
	"pawl/internal/run"
	"pawl/internal/skill"
	"pawl/internal/toolchain"
)

// Status is how one check came out.
type Status string

// The statuses. Only a failure keeps runs from working.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failure Status = "failed"
)

// CheckResult is the result of one check.
type CheckResult struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// Checkup is what check or doctor found.
type Checkup struct {
	OK     bool          `json:"ok"`
	Checks []CheckResult `json:"checks"`
}

func (c *Checkup) add(name string, status Status, detail string) {
	if result := (CheckResult{name, status, detail}); !slices.Contains(c.Checks, result) {
		c.Checks = append(c.Checks, result)
	}
	c.OK = !slices.ContainsFunc(c.Checks, func(f CheckResult) bool { return f.Status == Failure })
}

// result adds a failure if there is an error, and else a success. It reports which.
func (c *Checkup) result(name, detail string, err error) bool {
	if err != nil {
		c.add(name, Failure, err.Error())
	} else {
		c.add(name, OK, detail)
	}
	return err == nil
}

// Check validates the declarations. It runs no command of theirs, and calls no model.
func (a *App) Check(ctx context.Context) (Checkup, error) {
	var c Checkup
	repo, err := a.repository(ctx)
	if err != nil {
		return c, err
	}
	d, err := a.declarations(ctx)
	files := slices.DeleteFunc([]string{d.userConfig.File, d.repoConfig.File}, func(file string) bool { return file == "" })
	configured := c.result("configuration", cmp.Or(strings.Join(files, ", "), "none, so the defaults apply"), err)

	var seen outline
	if configured {
		a.checkModel(&c, d.userConfig, cmp.Or(d.repoConfig.Model, d.userConfig.Model))
		seen = a.checkProject(ctx, &c, d)
		seen.warnOfIdle(&c, d.repoConfig.File, "protect", d.repoConfig.Protect)
		seen.warnOfIdle(&c, d.repoConfig.File, "tests", d.repoConfig.Tests)
	}
	for _, file := range seen.paths {
		if glob.Match([]string{config.Dir + "/loops/*.{yaml,yml}"}, file) {
			c.add("loops", Warning, file+" is not read: a loop is a .md file, with its settings between two lines of ---")
		}
	}
	names, err := config.LoopNames(repo.Root)
	for _, name := range names {
		loop, err := config.LoadLoop(repo.Root, name)
		level, _ := startingLevel(loop)
		if err == nil && runsGates(loop.Pattern, level) && len(loop.Gates) == 0 && (loop.Gates != nil || seen.paths != nil && len(seen.Gates) == 0) {
			err = fmt.Errorf("%s: %w", loop.File, errNoGate)
		}
		if !c.result("loop "+name, fmt.Sprintf("declares %s, and at most %s a run", loop.Level, loop.Budget[run.PerRun]), err) {
			continue
		}
		if lowered := a.standing(ctx, d, loop).Why; configured && lowered != "" {
			c.add("loop "+name, Warning, lowered)
		}
		if spec := (run.Spec{Kind: run.KindLoop, Pattern: loop.Pattern, Level: level, Report: loop.Report}); configured {
			// Like a key, a token is often absent where declarations are checked.
			if err := a.chooseTarget(ctx, d, &spec); err != nil {
				c.add("loop "+name, Warning, err.Error())
			}
		}
		if configured {
			a.checkTeam(&c, d, loop)
			a.checkAgent(&c, d, loop)
		}
		if configured && loop.Model != "" {
			a.checkModel(&c, d.userConfig, loop.Model)
		}
		for _, eval := range loop.Evals {
			if configured && eval.Model != "" {
				a.checkModel(&c, d.userConfig, eval.Model)
			}
			if _, err := config.LoadCases(repo.Root, eval.Name); err != nil {
				c.add("eval "+eval.Name, Failure, err.Error())
			}
		}
		seen.warnOfIdle(&c, loop.File, "paths", loop.Paths)
	}
	return c, err
}

// checkModel only warns of a missing model or key: declarations are often checked where there is none.
func (a *App) checkModel(c *Checkup, user config.User, name string) {
	m, err := a.model(user, name)
	if isAbsent(err) {
		c.add("model", Warning, err.Error())
		return
	}
	c.result("model", m.name+": "+m.billing, err)
}

// outline is the project and the files of what the user sees. It is empty if they could not be read.
type outline struct {
	toolchain.Project
	paths []string
}

// outline looks at the working tree as a goal would.
func (a *App) outline(ctx context.Context, d declarations) (outline, error) {
	spec := run.Spec{Kind: run.KindGoal}
	if err := a.chooseBase(ctx, d, &spec); err != nil {
		return outline{}, err
	}
	store := a.store(d.repo.Key)
	project, err := d.project(ctx, store, a.machine(d.repo), spec.Base.Commit, nil)
	if err != nil {
		return outline{}, err
	}
	tree, err := store.Tree(ctx, spec.Base.Commit)
	return outline{Project: project, paths: tree.Paths()}, err
}

func (a *App) checkProject(ctx context.Context, c *Checkup, d declarations) outline {
	if _, err := a.granted(ctx, d.repo, a.grantFor(d)); err != nil {
		c.add("configuration", Failure, err.Error())
	}
	if base := d.repoConfig.Base; base != "" && !d.repo.HasBranch(ctx, base) {
		c.add("base", Warning, fmt.Sprintf("this clone knows no branch %q, so loops run only if the remote has one", base))
	}
	seen, err := a.outline(ctx, d)
	if err != nil {
		c.add("repository", Warning, err.Error())
		return seen
	}
	detected := map[bool]string{true: " (detected)"}
	c.add("setup", OK, cmp.Or(seen.Setup.Run, "none")+detected[d.repoConfig.Setup == nil])
	for _, gate := range seen.Gates {
		c.add("gate "+gate.Name, OK, gate.Run+detected[d.repoConfig.Gates == nil])
	}
	if len(seen.Gates) == 0 {
		c.add("gates", Warning, errNoGate.Error())
	}
	return seen
}

// warnOfIdle points out patterns that match nothing, which is how a typing mistake in one shows.
func (s outline) warnOfIdle(c *Checkup, file, key string, patterns []string) {
	for _, pattern := range patterns {
		if s.paths != nil && !slices.ContainsFunc(s.paths, func(path string) bool { return glob.Match([]string{pattern}, path) }) {
			c.add(key, Warning, fmt.Sprintf("%s: %s matches no file. Patterns start at the root; **/ matches at any depth", file, pattern))
		}
	}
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

// checkAgent only warns of a program that is not installed: declarations are often checked where there is none.
func (a *App) checkAgent(c *Checkup, d declarations, loop config.Loop) {
	spec, err := a.spec(d, Request{Kind: run.KindLoop}, loop)
	switch agent := spec.Agent; {
	case err != nil:
		c.add("loop "+loop.Name, Failure, err.Error())
	case agent.CLI != "" && !a.machine(d.repo).Installed(agent.CLI):
		c.add("loop "+loop.Name, Warning, agent.CLI+" is not on PATH")
	case agent.Unmetered:
		c.add("loop "+loop.Name, Warning, "it is unmetered, and its agent can read its login")
	}
}
