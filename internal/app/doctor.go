package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/forge"
	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/sandbox"
	"pawl/internal/toolchain"
)

// Doctor tests this machine. It starts the sandbox for real, and calls no model.
func (a *App) Doctor(ctx context.Context) Checkup {
	var c Checkup
	checkGit(ctx, &c)
	r, err := a.openChecked(ctx)
	c.result("state", fmt.Sprintf("%s, with %s free", a.stateDir, humanize.IBytes(disk.Free(a.stateDir))), err)
	if err == nil {
		if all, _ := pauseState(ctx, r.Ledger, ledger.Owner{}); all.Paused { // A ledger that does not answer has failed above.
			c.add("pause", Warning, "all runs are paused: `pawl unpause` lifts that")
		}
	}

	d, err := a.declarations(ctx)
	if d.repo == nil {
		c.add("repository", Warning, "there is none here, so no project's tools were looked for")
		d.userConfig, err = config.LoadUser(a.configDir)
	}
	if !c.result("configuration", cmp.Or(d.userConfig.File, "none in "+a.configDir+", so the defaults apply"), err) {
		return c
	}
	a.checkModel(&c, d.userConfig, cmp.Or(d.repoConfig.Model, d.userConfig.Model))
	var grant config.Grant
	if d.repo != nil {
		grant = a.grantFor(d)
		checkTools(&c, a.checkProject(ctx, &c, d), a.machine(d.repo))
		a.checkForge(ctx, &c, d)
		if err := checkWritable(filepath.Join(d.repo.Main, ".git"), gitWrites); err != nil {
			c.add("repository", Warning, "no branch can be delivered here, as "+err.Error())
		}
	}
	a.checkSandbox(ctx, &c, d.userConfig, grant)
	return c
}

// openChecked opens the ledger, and tries what a run does to the state: it takes a lock and writes.
func (a *App) openChecked(ctx context.Context) (*runner.Runner, error) {
	// Permissions come first, because the errors of SQLite and git do not say which file is at fault.
	if err := checkWritable(a.stateDir, stateWrites); err != nil {
		return nil, err
	}
	r, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	if err := disk.CheckRoom(a.stateDir, 0); err != nil {
		return nil, err
	}
	release, err := r.Locks.Try("doctor-" + string(run.NewID()))
	if release == nil {
		return nil, fmt.Errorf("taking a lock: %w", cmp.Or(err, errors.New("it is held")))
	}
	defer release()
	return r, r.Ledger.Probe(ctx)
}

func checkGit(ctx context.Context, c *Checkup) {
	version, err := git.Version(ctx)
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // What does not parse counts as too old.
	switch number := major*100 + minor; {
	case err != nil, number < 231:
		c.add("git", Failure, "git 2.31 or later is needed, and this machine has "+cmp.Or(version, "none"))
	case number < 236:
		c.add("git", Warning, version+" does not flush checkpoints, so a power cut may lose some: upgrade to 2.36 or later")
	default:
		c.add("git", OK, version)
	}
}

// shellWords are commands that are no files, and the one that a Python project's setup brings.
var shellWords = strings.Fields(`. : break cd command continue declare eval exec exit export local popd pushd read return set shift shopt source trap ulimit umask unset wait python`)

// checkTools fails for what only the machine can provide, and warns of what setup may yet install or make.
func checkTools(c *Checkup, seen outline, machine toolchain.Machine) {
	commands := []string{seen.Setup.Run}
	for _, gate := range seen.Gates {
		commands = append(commands, gate.Run)
	}
	for _, command := range commands {
		invoked := toolchain.Invokes(command)
		for _, program := range invoked.Programs {
			switch {
			case machine.Installed(program), slices.Contains(shellWords, program):
			case toolchain.IsTool(program):
				c.add("tools", Failure, program+" is needed by setup or a gate, and is not on PATH")
			case !invoked.Adapts:
				c.add("tools", Warning, program+" is not on PATH, so setup must install it")
			}
		}
		if script, ok := strings.CutPrefix(command, "./"); ok {
			if script, _, _ = strings.Cut(script, " "); slices.Contains(invoked.Scripts, script) && !slices.Contains(seen.paths, script) {
				c.add("tools", Warning, script+" is not in the repository, so setup must make it")
			}
		}
	}
}

func (a *App) checkSandbox(ctx context.Context, c *Checkup, user config.User, grant config.Grant) {
	box, err := a.sandbox(ctx, user, grant)
	if err != nil {
		c.add("sandbox", Failure, err.Error())
		return
	}
	// That a sandbox starts does not show that it holds.
	machine := toolchain.Survey(a.env, a.stateDir)
	breaches, err := box.Drill(ctx, machine.Env["PATH"], machine.Readable)
	if len(breaches) > 0 && box.Mode != sandbox.None {
		err = fmt.Errorf("%s does not hold: %s", box.Mode, strings.Join(breaches, ", "))
	}
	c.result("sandbox", string(box.Mode), err)
	if box.Passed != nil {
		c.add("sandbox", Warning, box.Passed.Error())
	}
	for _, gap := range box.Gaps {
		c.add("sandbox", Warning, "not enforced: "+gap)
	}
	if box.NoLoopback != "" {
		c.add("sandbox", Warning, box.NoLoopback)
	}
}

// checkForge tries the token, where origin is on a forge.
func (a *App) checkForge(ctx context.Context, c *Checkup, d declarations) {
	api, err := a.connect(ctx, d, true)
	if err != nil {
		if !errors.Is(err, errNoForge) {
			c.add("forge", Warning, err.Error())
		}
		return
	}
	me, err := api.Me(ctx)
	if err == nil {
		_, err = api.OpenPulls(ctx)
	}
	c.result("forge", d.repo.Origin.Host+", as "+me, forge.Explain(err))
}
