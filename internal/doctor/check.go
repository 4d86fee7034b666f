package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/glob"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/offer"
	"pawl/internal/project"
	"pawl/internal/provider"
	"pawl/internal/run"
	"pawl/internal/skill"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// Check validates the configuration and the loops of the session's repository.
//
// Declarations are often checked where there is no key, token, MCP server or external agent, such as in CI.
// So a missing one of those is a warning and not a failure.
func Check(ctx context.Context, s *home.Session) (Report, error) {
	p, configErr := project.Load(ctx, s)
	if p == nil {
		return Report{}, configErr
	}
	report := &Report{}
	files := slices.DeleteFunc([]string{p.User.File, p.Config.File}, func(file string) bool { return file == "" })
	report.addOutcome("configuration", cmp.Or(strings.Join(files, ", "), "none, so the defaults apply"), configErr)

	c := loopChecker{report: report, project: p, env: s.Home.Env, configured: configErr == nil}
	c.builder = job.NewBuilder(s, p)
	if c.configured {
		checkModel(report, p.Models(), p.DefaultModel())
		c.preview = checkProject(ctx, report, p, c.builder)
		checkOffers(report, c.builder.Offers(c.preview))
		c.checkGlobs(p.Config.File, "protect", p.Config.Protect)
		c.checkGlobs(p.Config.File, "tests", p.Config.Tests)
	}
	checkLoopFiles(report, p.Repo.Root)
	names, err := config.LoopNames(p.Repo.Root)
	for _, name := range names {
		c.checkLoop(ctx, name)
	}
	return *report, err
}

// checkLoopFiles warns about the files that look like loops and are not read as loops.
func checkLoopFiles(report *Report, root string) {
	const dir = config.Dir + "/loops/"
	entries, _ := os.ReadDir(filepath.Join(root, dir)) // Listing the loops reports an error.
	for _, entry := range entries {
		if glob.Match([]string{"*.{yaml,yml}"}, strings.ToLower(entry.Name())) {
			report.add("loops", Warning,
				dir+entry.Name()+" is not read: a loop is a .md file, with its settings between two lines of ---")
		}
	}
}

func checkModel(report *Report, models provider.Resolver, name string) {
	m, err := models.Resolve(name)
	if provider.IsUnavailable(err) {
		report.add("model", Warning, err.Error())
		return
	}
	report.addOutcome("model", m.Name+": "+m.Billing, err)
}

// checkProject checks the grant, the base branch, the setup and the gates.
// It returns what it saw in the working tree, which is empty if that could not be read.
func checkProject(ctx context.Context, report *Report, p *project.Project, builder job.Builder) job.Preview {
	if _, err := p.ReadGrant(ctx, p.Grant()); err != nil {
		report.add("configuration", Failure, err.Error())
	}
	if base := p.Config.Base; base != "" && !p.Repo.HasBranch(ctx, base) {
		report.add("base", Warning,
			fmt.Sprintf("this clone knows no branch %q, so loops run only if the remote has one", base))
	}
	preview, err := builder.Preview(ctx)
	if err != nil {
		report.add("repository", Warning, err.Error())
		return preview
	}
	report.add("setup", OK, describeCommand(cmp.Or(preview.Setup.Run, "none"), p.Config.Setup == nil))
	for _, gate := range preview.Gates {
		report.add("gate "+gate.Name, OK, describeCommand(gate.Run+inDirectory(gate.Dir), p.Config.Gates == nil))
	}
	if len(preview.Gates) == 0 {
		report.add("gates", Warning, job.ErrNoGate.Error())
	}
	return preview
}

// checkOffers lists what the repository runs and the gates do not. Only what a run would miss is a warning.
func checkOffers(report *Report, offers offer.Offers) {
	for _, gate := range offers.Gates {
		status, verb := OK, "defines"
		if gate.InCI {
			verb = "runs"
		}
		if gate.Recommended {
			status = Warning
		}
		report.add("offer "+gate.Name, status,
			fmt.Sprintf("%s %s `%s`%s, and no gate runs that", gate.Source(), verb, gate.Run, inDirectory(gate.Dir)))
	}
	for _, sidecar := range offers.Sidecars {
		status := OK
		if sidecar.Used {
			status = Warning
		}
		report.add("offer "+sidecar.Name, status,
			fmt.Sprintf("%s starts the service %s, and no sidecar does", sidecar.File, sidecar.Image))
	}
	if len(offers.Gates)+len(offers.Sidecars) > 0 {
		report.add("offers", OK, text.Command("init")+" shows the lines that adopt them")
	}
	for _, note := range offers.Notes {
		report.add("offers", Warning, note)
	}
}

func inDirectory(dir string) string {
	if dir == "" {
		return ""
	}
	return " in " + dir + "/"
}

func describeCommand(command string, detected bool) string {
	if detected {
		return command + " (detected)"
	}
	return command
}

// loopChecker checks the loops of one project.
type loopChecker struct {
	report  *Report
	project *project.Project
	builder job.Builder
	env     toolchain.Env
	preview job.Preview
	// configured is false if the configuration is broken. The checks that depend on it are then skipped.
	configured bool
}

func (c loopChecker) checkLoop(ctx context.Context, name string) {
	root := c.project.Repo.Root
	loop, err := config.LoadLoop(root, name)
	if err == nil && c.isMissingGate(loop) {
		err = fmt.Errorf("%s: %w", loop.File, job.ErrNoGate)
	}
	summary := fmt.Sprintf("declares %s, and at most %s a run", loop.Level, loop.Budget[run.PerRun])
	c.report.addOutcome("loop "+name, summary, err)
	if err != nil {
		return
	}
	if c.configured {
		c.checkLevelAndTarget(ctx, name, loop)
		c.checkExtensions(loop)
		c.checkAgent(loop)
	}
	c.checkNamedModel(loop.Model)
	for _, eval := range loop.Evals {
		c.checkNamedModel(eval.Model)
		if _, err := config.LoadCases(root, eval.Name); err != nil {
			c.report.add("eval "+eval.Name, Failure, err.Error())
		}
	}
	c.checkGlobs(loop.File, "paths", loop.Paths)
}

// isMissingGate reports whether a loop needs a gate and is known to have none.
func (c loopChecker) isMissingGate(loop config.Loop) bool {
	if level, _ := job.StartingLevel(loop); !job.RunsGates(loop.Pattern, level) {
		return false
	}
	if loop.Gates != nil {
		return len(loop.Gates) == 0
	}
	return c.preview.Paths != nil && len(c.preview.Gates) == 0
}

func (c loopChecker) checkLevelAndTarget(ctx context.Context, name string, loop config.Loop) {
	if lowered := c.builder.Outlook(ctx, loop).Why; lowered != "" {
		c.report.add("loop "+name, Warning, lowered)
	}
	level, _ := job.StartingLevel(loop)
	spec := run.Spec{Kind: run.KindLoop, Pattern: loop.Pattern, Level: level, Report: loop.Report}
	if err := c.builder.ChooseTarget(ctx, &spec); err != nil {
		c.report.add("loop "+name, Warning, err.Error())
	}
}

// checkExtensions checks that this machine has a loop's skills, MCP servers, webhooks and subagents' models.
func (c loopChecker) checkExtensions(loop config.Loop) {
	if _, err := skill.Choose(skill.Find(c.project.Repo.Root, c.env["HOME"]), loop.Skills); err != nil {
		c.report.add("loop "+loop.Name, Failure, err.Error())
	}
	if _, err := c.builder.UserServers(loop.MCP); err != nil {
		c.report.add("loop "+loop.Name, Warning, err.Error())
	}
	for _, note := range c.builder.MissingWebhooks(slices.Concat(loop.Notify, c.project.Config.Notify)) {
		c.report.add("notify", Warning, note)
	}
	for _, subagent := range loop.Subagents {
		c.checkNamedModel(subagent.Model)
	}
}

func (c loopChecker) checkAgent(loop config.Loop) {
	name := "loop " + loop.Name
	spec, err := c.builder.DeclaredSpec(job.Request{Kind: run.KindLoop}, loop)
	switch agent := spec.Agent; {
	case err != nil:
		c.report.add(name, Failure, err.Error())
	case agent.CLI != "" && !c.project.Machine().Installed(agent.CLI):
		c.report.add(name, Warning, agent.CLI+" is not on PATH")
	case agent.Unmetered:
		c.report.add(name, Warning, "it is unmetered, and its agent can read its login")
	}
}

// checkNamedModel checks a model unless its name is empty, which stands for the default model.
func (c loopChecker) checkNamedModel(name string) {
	if c.configured && name != "" {
		checkModel(c.report, c.project.Models(), name)
	}
}

// checkGlobs warns about each of a setting's patterns that matches no file, which usually means a typing mistake.
func (c loopChecker) checkGlobs(file, key string, globs []string) {
	if c.preview.Paths == nil {
		return
	}
	for _, g := range globs {
		if !slices.ContainsFunc(c.preview.Paths, func(name string) bool { return glob.Match([]string{g}, name) }) {
			c.report.add(key, Warning,
				fmt.Sprintf("%s: %s matches no file. Patterns start at the root; **/ matches at any depth", file, g))
		}
	}
}
