package toolchain

import (
	"fmt"
	"slices"
	"strings"

	"pawl/internal/run"
)

// Commands says how a repository is set up and tested.
type Commands struct {
	Setup run.Setup
	Gates []run.Gate
	// Notes name the projects that detection has left out, each with the reason.
	Notes []string

	files    Files
	projects []*project
	// setupIsDeclared is true if the user wrote Setup.
	setupIsDeclared bool
}

func newCommands(files Files, projects []*project, notes []string) Commands {
	return Commands{
		Setup:    joinSetups(setupsOf(projects)...),
		Gates:    gatesOf(projects),
		Notes:    notes,
		files:    files,
		projects: projects,
	}
}

// setupsOf returns the setup of each directory.
func setupsOf(projects []*project) []run.Setup {
	var setups []run.Setup
	for i, p := range projects {
		if i == 0 || projects[i-1].dir.Path != p.dir.Path {
			setups = append(setups, run.Setup{})
		}
		last := &setups[len(setups)-1]
		*last = joinSetups(*last, p.setup())
	}
	return setups
}

// joinSetups returns a setup that runs some detected setups in order.
func joinSetups(setups ...run.Setup) run.Setup {
	var joined run.Setup
	for _, setup := range setups {
		switch {
		case setup.Run == "":
		case joined.Run == "":
			joined = setup
		default:
			joined.Run += " && " + setup.Run
			joined.Refresh += " && " + setup.Refresh
			joined.Builds = joined.Builds || setup.Builds
		}
	}
	return joined
}

// gatesOf returns the projects' gates, each with a name of its own.
func gatesOf(projects []*project) []run.Gate {
	gatesIn := map[string]int{}
	for _, p := range projects {
		if _, ok := p.gate(); ok {
			gatesIn[p.dir.Path]++
		}
	}
	var gates []run.Gate
	taken := map[string]bool{}
	for _, p := range projects {
		gate, ok := p.gate()
		if !ok {
			continue
		}
		name := p.gateName(gatesIn[p.dir.Path] > 1)
		gate.Name = name
		for n := 2; taken[gate.Name]; n++ {
			gate.Name = fmt.Sprintf("%s-%d", name, n)
		}
		taken[gate.Name] = true
		gates = append(gates, gate)
	}
	return gates
}

// SetupFor returns the setup for a command that the user wrote. As far as that consists of detected commands, what
// detection found out about them still applies.
func (c Commands) SetupFor(command string) run.Setup {
	var detected run.Setup
	for _, setup := range slices.Concat(setupsOf(c.projects), c.programSetups(nil)) {
		longer := joinSetups(detected, setup)
		rest, isPrefix := strings.CutPrefix(command, longer.Run)
		if isPrefix && (rest == "" || strings.HasPrefix(rest, " && ") || strings.HasPrefix(rest, "\n")) {
			detected = longer
		}
	}
	if detected.Run == command {
		return detected
	}
	setup := run.Setup{Run: command, Refresh: detected.Refresh + command[len(detected.Run):], Builds: detected.Builds}
	for _, t := range all {
		if adjust := t.Project.AdjustSetup; adjust != nil {
			var builds bool
			setup.Refresh, _ = adjust(setup.Refresh)
			setup.Run, builds = adjust(setup.Run)
			setup.Builds = setup.Builds || builds
		}
	}
	return setup
}

// SetupWith returns the setup, together with what the programs of some gates need in order to run without a network.
// It leaves a setup that the user wrote as it is.
func (c Commands) SetupWith(gates []run.Gate) run.Setup {
	setup := c.Setup
	if c.setupIsDeclared {
		return setup
	}
	isRun := func(program string) bool { return runsProgram(gates, program) }
	for _, needed := range slices.Concat(c.programSetups(isRun), c.gateSetups(gates)) {
		if !strings.Contains(setup.Run, needed.Run) {
			setup = joinSetups(setup, needed)
		}
	}
	return setup
}

// programSetups returns the setups that programs need in this repository. wanted, if set, selects the programs.
func (c Commands) programSetups(wanted func(program string) bool) []run.Setup {
	var setups []run.Setup
	for _, p := range Collect(func(t *Toolchain) []ProgramSetup { return t.Programs.Setups }) {
		if c.files.Has(p.File) && (wanted == nil || wanted(p.Program)) {
			setups = append(setups, run.Setup{Run: p.Setup, Refresh: p.Setup, Detected: true})
		}
	}
	return setups
}

// gateSetups returns the setups that the projects' toolchains ask for on behalf of some gates.
func (c Commands) gateSetups(gates []run.Gate) []run.Setup {
	var setups []run.Setup
	for _, gate := range gates {
		for _, p := range c.projects {
			if setupFor := p.toolchain.Project.SetupForGate; setupFor != nil && p.dir.Path == gate.Dir {
				further := project{Recipe: Recipe{Setup: setupFor(gate.Run)}, toolchain: p.toolchain, dir: p.dir}
				setups = append(setups, further.setup())
			}
		}
	}
	return setups
}

func runsProgram(gates []run.Gate, program string) bool {
	return slices.ContainsFunc(gates, func(gate run.Gate) bool {
		return slices.Contains(ParseCommand(gate.Run).Programs, program)
	})
}

// WithSetup returns the commands of a repository that declares its setup. If the root has a gate, it leaves out the
// projects in subdirectories that need a setup and that the command does not mention, because their gates cannot pass.
func (c Commands) WithSetup(command string) Commands {
	setup := c.SetupFor(command)
	if slices.ContainsFunc(c.Gates, func(gate run.Gate) bool { return gate.Dir == "" }) {
		notes := slices.Clone(c.Notes)
		projects := slices.DeleteFunc(slices.Clone(c.projects), func(p *project) bool {
			installer := p
			if p.Setup == "" && p.workspace != nil {
				installer = p.workspace
			}
			if installer.isRoot() || installer.Setup == "" || mentionsDir(command, installer.dir.Path) {
				return false
			}
			notes = append(notes, leftOutNote(p.dir.Path, "`setup` does not install its dependencies"))
			return true
		})
		c = newCommands(c.files, projects, notes)
	}
	c.Setup = setup
	c.setupIsDeclared = true
	return c
}

// WithGates returns the commands of a repository that declares its gates. A detected setup then covers only the root,
// and the subdirectories that the gates use.
func (c Commands) WithGates(gates []run.Gate) Commands {
	c.Gates = gates
	c.Notes = nil
	if c.setupIsDeclared {
		return c
	}
	c.Setup = joinSetups(setupsOf(slices.DeleteFunc(slices.Clone(c.projects), func(p *project) bool {
		return !p.isRoot() && !slices.ContainsFunc(gates, func(gate run.Gate) bool {
			return gate.Dir != "" && isBelow(p.dir.Path, gate.Dir) || p.contains(gate.Dir) ||
				mentionsDir(gate.Run, p.dir.Path)
		})
	}))...)
	return c
}

// mentionsDir reports whether a command has a directory's path as a word, or as a part of a longer path.
func mentionsDir(command, dir string) bool {
	return strings.Contains(command, changeDir(dir)) || slices.ContainsFunc(
		strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()=\"'", r) }),
		func(word string) bool { return strings.Contains("/"+word+"/", "/"+dir+"/") })
}
