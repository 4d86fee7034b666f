package toolchain

import (
	"cmp"
	"slices"
	"strings"

	"pawl/internal/run"
)

// Files are the files of a commit.
type Files struct {
	// Paths lists the files in sorted order.
	Paths []string
	// Read returns a file's text.
	Read func(path string) (string, error)
}

// Has reports whether any of the named files exists.
func (f Files) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(f.Paths, name)
		return found
	})
}

// Commands says how a repository is set up and tested.
type Commands struct {
	Setup run.Setup
	Gates []run.Gate
}

// Detect combines the recipes of all toolchains for the files at a repository's root.
// installed reports whether a program is on this machine.
func Detect(files Files, installed func(program string) bool) (Commands, error) {
	markers := Collect(func(t *Toolchain) []string { return t.Project.Markers })
	dir := Directory{Files: files, HasMarker: files.Has(markers...), Installed: installed}
	var (
		gates             []run.Gate
		setups, refreshes []string
		builds            bool
	)
	for _, t := range all {
		if t.Project.Detect == nil || t.Project.Fallback && len(gates) > 0 {
			continue
		}
		recipe, err := t.Project.Detect(dir)
		if err != nil {
			return Commands{}, err
		}
		if recipe.Setup != "" {
			setups = append(setups, recipe.Setup)
			refreshes = append(refreshes, cmp.Or(recipe.Refresh, recipe.Setup))
			builds = builds || recipe.Builds
		}
		if recipe.Test != "" {
			gates = append(gates, run.Gate{Name: t.Name + "-test", Run: recipe.Test, Timeout: run.DefaultGateTimeout})
		}
	}
	if len(gates) == 1 {
		gates[0].Name = "test"
	}
	setup := run.Setup{
		Run:      strings.Join(setups, " && "),
		Refresh:  strings.Join(refreshes, " && "),
		Detected: len(setups) > 0,
		Builds:   builds,
	}
	return Commands{Setup: setup, Gates: gates}, nil
}

// SetupFor returns the setup for a command that the user wrote. If that is the detected command, all that detection
// found out about it still applies.
func (p Commands) SetupFor(command string) run.Setup {
	if command == p.Setup.Run {
		return p.Setup
	}
	builds := false
	for _, t := range all {
		if adjust := t.Project.AdjustSetup; adjust != nil {
			adjusted, buildsSource := adjust(command)
			command = adjusted
			builds = builds || buildsSource
		}
	}
	return run.Setup{Run: command, Refresh: command, Builds: builds}
}
