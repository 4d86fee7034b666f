package deps

import (
	"fmt"
	"slices"

	"pawl/internal/pattern"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// Changes implements [pattern.Scripted]. It returns the safe fixes first, and then the safe updates.
func (p Pattern) Changes(scanned run.Scanned) (changes []pattern.ScriptedChange, err error) {
	result, err := decodeResult(scanned)
	if err != nil {
		return nil, err
	}
	for _, f := range result.Findings {
		if f.Script != "" {
			changes = append(changes, pattern.ScriptedChange{
				Name:   f.changeName(),
				Script: f.Script,
				Check:  func(before, after toolchain.Files) error { return p.checkUpdate(f, before, after) },
			})
		}
	}
	return changes, nil
}

// readProject reads one project without making requests.
func (p Pattern) readProject(files toolchain.Files, file string) (*lockfile.Project, error) {
	return (&lockfile.Reader{Files: files, Exclude: p.Options.Exclude}).Read(file)
}

// checkUpdate compares what a package manager did with what it was asked to do.
// Some of them change more than they are asked to, and some change nothing.
func (p Pattern) checkUpdate(f finding, beforeFiles, afterFiles toolchain.Files) error {
	before, err := p.readProject(beforeFiles, f.File)
	if err != nil {
		return err
	}
	after, err := p.readProject(afterFiles, f.File)
	if err != nil {
		return err
	}
	e := after.Ecosystem
	if before.MinLanguage != after.MinLanguage || stdlibVersion(before) != stdlibVersion(after) {
		return fmt.Errorf("it changes the version of %s that the project asks for", e.Language())
	}
	if err := checkNoDowngrade(before, after); err != nil {
		return err
	}
	for _, m := range f.Moves {
		switch got := updatedVersion(after, m, f.Indirect); {
		case got == "":
			return fmt.Errorf("the tool did not move %s to %s", m.Name, m.To)
		case !e.IsCompatible(lastCompatible(f, m), got), e.Variant(got) != e.Variant(m.To),
			got != m.To && p.Options.MinAge > 0:
			return fmt.Errorf("the tool installed %s %s, which is not the version that Pawl checked", m.Name, got)
		}
	}
	return nil
}

// lastCompatible returns the version that whatever a tool installs for a move must be compatible with.
func lastCompatible(f finding, m move) string {
	if f.Ecosystem != "" && !f.Ecosystem.IsCompatible(m.From, m.To) {
		return m.To // The loop has asked for a major update.
	}
	return m.From
}

func checkNoDowngrade(before, after *lockfile.Project) error {
	e := after.Ecosystem
	highest := map[string]string{}
	for _, pkg := range after.Packages {
		if highest[pkg.Name] == "" || e.Compare(pkg.Version, highest[pkg.Name]) > 0 {
			highest[pkg.Name] = pkg.Version
		}
	}
	for _, pkg := range before.Packages {
		// If an indirect dependency can have several copies, the highest may disappear with the parent that needed it.
		if !pkg.IsDirect() && !e.HasSingleVersion() {
			continue
		}
		if remaining := highest[pkg.Name]; remaining != "" && e.Compare(remaining, pkg.Version) < 0 {
			return fmt.Errorf("it would downgrade %s to %s", pkg.Name, remaining)
		}
	}
	return nil
}

// stdlibVersion returns the version of a project's standard library, or "" if the project does not list one.
func stdlibVersion(p *lockfile.Project) string {
	if i := slices.IndexFunc(p.Packages, p.IsStdlib); i >= 0 {
		return p.Packages[i].Version
	}
	return ""
}

// updatedVersion returns the version that a move has reached in a project, or "" if the move has not been made.
func updatedVersion(p *lockfile.Project, m move, indirect bool) (version string) {
	e := p.Ecosystem
	if indirect && slices.ContainsFunc(p.Gaps, func(gap lockfile.Gap) bool { return gap.Package == m.Name }) {
		return "" // The version that is not known may be the old one.
	}
	for _, pkg := range p.Packages {
		// When a direct dependency is updated, other packages may keep their own copies of the old version.
		if pkg.Name != m.Name || !indirect && !pkg.IsDirect() {
			continue
		}
		if pkg.Version == m.From {
			return ""
		}
		if e.Compare(pkg.Version, m.To) >= 0 && (version == "" || e.Compare(pkg.Version, version) < 0) {
			version = pkg.Version
		}
	}
	return version
}
