// Package offer turns what a repository's CI runs into gates and sidecars that the user can adopt. It decides which of
// them can be expected to work on this machine as they are. It runs nothing.
package offer

import (
	"slices"
	"strconv"
	"strings"

	"pawl/internal/ciconfig"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// Project is a repository as Pawl would run it.
type Project struct {
	Files    toolchain.Files
	Setup    string
	Gates    []run.Gate
	Sidecars []run.Sidecar
	// Installed reports whether a program is on this machine.
	Installed func(program string) bool
	// AsRoot is true if commands run as root.
	AsRoot bool
}

// Offers are what a repository runs and a project does not. No list is nil.
type Offers struct {
	Gates    []Gate    `json:"gates"`
	Sidecars []Sidecar `json:"sidecars"`
	// Notes say what could not be read or offered.
	Notes []string `json:"notes"`
}

// Gate is a command that could be a gate.
type Gate struct {
	// Name differs from the names of the project's gates and of the other offers.
	Name string        `json:"name"`
	Kind ciconfig.Kind `json:"kind"`
	Run  string        `json:"run"`
	Dir  string        `json:"dir,omitempty"`
	// File is where the command was found.
	File string `json:"file"`
	// Task is the command that the repository uses to run this one, such as `tox -e lint`.
	Task string `json:"task,omitempty"`
	InCI bool   `json:"in_ci"`
	// Setup lists the commands that the project's setup must be extended with.
	Setup []string `json:"setup,omitempty"`
	// Recommended is true if the gate should be adopted. Otherwise Reason says why not.
	Recommended bool   `json:"recommended"`
	Reason      string `json:"reason,omitempty"`
}

// Gate returns the gate that is offered.
func (g Gate) Gate() run.Gate {
	return run.Gate{Name: g.Name, Run: g.Run, Dir: g.Dir, Timeout: run.DefaultGateTimeout}
}

// Source says where the command was found.
func (g Gate) Source() string {
	if g.Task == "" {
		return g.File
	}
	return g.File + " (" + g.Task + ")"
}

// Find returns the offers for a project.
func Find(p Project) Offers {
	definition := ciconfig.Read(p.Files)
	offers := Offers{Gates: p.gates(definition.Commands), Sidecars: []Sidecar{}}
	offers.Notes = append([]string{}, definition.Notes...)
	var taken names
	for _, sidecar := range p.Sidecars {
		taken = append(taken, sidecar.Name)
	}
	for _, service := range definition.Services {
		switch {
		case p.serves(service):
		case service.Server == "":
			offers.Notes = append(offers.Notes, noSidecarNote(service))
		default:
			offers.Sidecars = append(offers.Sidecars, p.sidecar(taken.add(string(service.Server)), service))
		}
	}
	return offers
}

// gates returns an offer for each command that makes a check which the project's gates do not make.
func (p Project) gates(commands []ciconfig.Command) []Gate {
	var (
		taken   names
		checked []string
	)
	for _, gate := range p.Gates {
		taken = append(taken, gate.Name)
		if len(commands) > 0 {
			checked = append(checked, ciconfig.Checks(p.Files, gate.Dir, gate.Run)...)
		}
	}
	offers := []Gate{}
	installer := newInstaller(p)
	// tested lists the directories that have a gate, or for which a test command has been recommended.
	var tested []string
	for _, gate := range p.Gates {
		tested = append(tested, gate.Dir)
	}
	var candidates [][]string
	for _, c := range commands {
		isNew := func(check string) bool { return !slices.Contains(checked, check) }
		isSame := func(g run.Gate) bool { return g.Run == c.Run && g.Dir == c.Dir }
		if !slices.ContainsFunc(c.Checks, isNew) || slices.ContainsFunc(p.Gates, isSame) {
			continue
		}
		steps, missing := installer.needs(c)
		offer := Gate{Kind: c.Kind, Run: c.Run, Dir: c.Dir, File: c.File, Task: c.Task, InCI: c.InCI, Setup: steps}
		isTest := c.Kind == ciconfig.Test
		switch {
		case c.Doubt != "":
			offer.Reason = c.Doubt
		case missing != "":
			offer.Reason = missing + " is not on PATH"
		case steps != nil && (!isTest || tested != nil):
			// A further step could break a setup that works, which is worth the risk only for a first test.
			offer.Reason = "it needs more setup"
		case isTest && slices.ContainsFunc(tested, func(dir string) bool { return overlap(dir, c.Dir) }):
			offer.Reason = "another gate may run the same tests"
		case isTest && len(p.Gates) > 0:
			offer.Reason = "no project was detected there, so `setup` may not install what it needs"
		case !isTest && !c.InCI:
			offer.Reason = "CI is not known to run it"
		default:
			offer.Recommended = true
			checked = append(checked, c.Checks...)
			if isTest {
				tested = append(tested, c.Dir)
			}
		}
		offers = append(offers, offer)
		candidates = append(candidates, candidateNames(c))
	}
	for _, recommended := range []bool{true, false} {
		for i, offer := range offers {
			if offer.Recommended == recommended {
				offers[i].Name = taken.add(candidates[i]...)
			}
		}
	}
	return offers
}

// overlap reports whether one of two directories of the repository is the other, or contains it.
func overlap(a, b string) bool {
	return a == "" || b == "" || strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

// candidateNames returns the names that suit a command, with the best one first.
func candidateNames(c ciconfig.Command) []string {
	switch {
	case c.Dir != "":
		return []string{strings.ReplaceAll(c.Dir, "/", "-") + "-" + c.Name}
	case c.InCI && c.Kind == ciconfig.Test:
		return []string{c.Name, "ci-" + c.Name}
	default:
		return []string{c.Name}
	}
}

// names are the names that are in use.
type names []string

// add takes the first candidate that is free, or else the last one with a number.
func (n *names) add(candidates ...string) string {
	last := candidates[len(candidates)-1]
	for i := 0; ; i++ {
		name := last + "-" + strconv.Itoa(i-len(candidates)+2)
		if i < len(candidates) {
			name = candidates[i]
		}
		if !slices.Contains(*n, name) {
			*n = append(*n, name)
			return name
		}
	}
}
