package doctor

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
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// Options say how far [Diagnose] goes.
type Options struct {
	// Quick leaves out running setup and the gates.
	Quick bool
	// Watch, if set, gets the events of setup and the gates.
	Watch func(run.Run, run.Event)
	// ProbeQueue is set in a fleet. It tests the connection to Temporal, and describes it.
	ProbeQueue func(context.Context) (string, error)
}

// Diagnose tests this machine: git, the state directory, the model's key, the project's tools, the forge and the
// sandbox. It starts the sandbox for real, and runs setup and the gates in it. It also works outside a repository.
func Diagnose(ctx context.Context, s *home.Session, opts Options) Report {
	h := s.Home
	report := &Report{}
	version, _ := git.Version(ctx) // Without git, the version is empty and so counts as too old.
	checkGitVersion(report, version)
	checkState(ctx, report, h)
	if opts.ProbeQueue != nil {
		detail, err := opts.ProbeQueue(ctx)
		report.addOutcome("temporal", detail, err)
	}

	var user config.User
	p, err := project.Load(ctx, s)
	if p != nil {
		user = p.User
	} else {
		report.add("repository", Warning, "there is none here, so no project's tools were looked for")
		user, err = h.LoadUser()
	}
	report.addOutcome("configuration", cmp.Or(user.File, "none in "+h.ConfigDir()+", so the defaults apply"), err)
	if err != nil {
		return *report
	}
	if p == nil {
		checkModel(report, project.Models(h, user), user.Model)
		checkSandbox(ctx, report, h, user, config.Grant{})
		return *report
	}

	checkModel(report, p.Models(), p.DefaultModel())
	builder := job.NewBuilder(s, p)
	preview := checkProject(ctx, report, p, builder)
	checkForge(ctx, report, p)
	if err := checkWritable(filepath.Join(p.Repo.Main, ".git"), gitWrites); err != nil {
		report.add("repository", Warning, "no branch can be delivered here, because "+err.Error())
	}
	checkSandbox(ctx, report, h, user, p.Grant())
	if opts.Quick || !canRehearse(report) {
		checkTools(report, preview, p.Machine().Installed)
	} else {
		rehearse(ctx, report, h, builder, opts)
	}
	return *report
}

// canRehearse reports whether everything that setup and the gates depend on is in order.
func canRehearse(report *Report) bool {
	return !slices.ContainsFunc(report.Checks, func(c Result) bool {
		return c.Status == Failure && c.Name != "model" && c.Name != "forge" && c.Name != "temporal"
	})
}

func checkGitVersion(report *Report, version string) {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // A version that does not parse counts as too old.
	switch number := major*100 + minor; {
	case number < 231:
		report.add("git", Failure, "git 2.31 or later is needed, and this machine has "+cmp.Or(version, "none"))
	case number < 236:
		report.add("git", Warning,
			version+" does not flush checkpoints, so a power cut may lose some: upgrade to 2.36 or later")
	default:
		report.add("git", OK, version)
	}
}

func checkState(ctx context.Context, report *Report, h *home.Home) {
	l, err := probeState(ctx, h)
	dir := h.State().Path()
	report.addOutcome("state", fmt.Sprintf("%s, with %s free", dir, humanize.IBytes(disk.Free(dir))), err)
	if err != nil {
		return
	}
	// A ledger that fails has already failed the probe.
	if pause, _ := l.PauseStore().Active(ctx, ledger.RepoLoop{}); pause != nil {
		report.add("pause", Warning, "all runs are paused: "+text.Command("unpause")+" lifts that")
	}
}

// probeState opens the ledger, and does what a run does to the state: it takes a lock and writes.
func probeState(ctx context.Context, h *home.Home) (*ledger.Ledger, error) {
	// Permissions come first, because the errors of SQLite and git do not say which file is the problem.
	if err := checkWritable(h.State().Path(), stateWrites); err != nil {
		return nil, err
	}
	r, err := h.Runner(ctx)
	if err != nil {
		return nil, err
	}
	if err := disk.CheckSpace(h.State().Path(), 0); err != nil {
		return nil, err
	}
	release, err := r.Locks.Try("doctor-" + string(run.NewID()))
	if release == nil {
		return nil, fmt.Errorf("taking a lock: %w", cmp.Or(err, errors.New("it is held")))
	}
	defer release()
	return r.Ledger, r.Ledger.Maintenance().Probe(ctx)
}

// needNoProgram lists the shell's built-in commands, and python, which a Python project's setup provides.
var needNoProgram = strings.Fields(`. : break cd command continue declare eval exec exit export local popd pushd read
	return set shift shopt source trap ulimit umask unset wait python`)

// checkTools fails for a missing program that only the machine can provide, and warns about one that setup may install
// or create.
func checkTools(report *Report, preview job.Preview, isInstalled func(program string) bool) {
	commands := []string{preview.Setup.Run}
	for _, gate := range preview.Gates {
		commands = append(commands, gate.Command())
	}
	for _, command := range commands {
		invoked := toolchain.ParseCommand(command)
		for _, program := range invoked.Programs {
			switch {
			case isInstalled(program), slices.Contains(needNoProgram, program):
			case toolchain.IsTool(program):
				report.add("tools", Failure, program+" is needed by setup or a gate, and is not on PATH")
			case !invoked.Dynamic:
				report.add("tools", Warning, program+" is not on PATH, so setup must install it")
			}
		}
		rest, isLocal := strings.CutPrefix(command, "./")
		script, _, _ := strings.Cut(rest, " ")
		if isLocal && slices.Contains(invoked.Scripts, script) && !slices.Contains(preview.Paths, script) {
			report.add("tools", Warning, script+" is not in the repository, so setup must make it")
		}
	}
}

func checkSandbox(ctx context.Context, report *Report, h *home.Home, user config.User, grant config.Grant) {
	box, err := project.ChooseSandbox(ctx, h.Env, user, grant)
	if err != nil {
		report.add("sandbox", Failure, err.Error())
		return
	}
	// A sandbox that starts does not necessarily confine anything, so it is tested.
	machine := toolchain.InspectMachine(h.Env, h.State().Path())
	breaches, err := box.SelfTest(ctx, machine.Env["PATH"], machine.Readable)
	if len(breaches) > 0 && box.Mode != sandbox.None {
		err = fmt.Errorf("%s does not confine commands: %s", box.Mode, strings.Join(breaches, ", "))
	}
	report.addOutcome("sandbox", string(box.Mode), err)
	if box.FallbackReason != nil {
		report.add("sandbox", Warning, box.FallbackReason.Error())
	}
	for _, gap := range box.Gaps {
		report.add("sandbox", Warning, "not enforced: "+gap)
	}
	if box.NoLoopbackHint != "" {
		report.add("sandbox", Warning, box.NoLoopbackHint)
	}
}
