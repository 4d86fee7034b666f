package deps

import (
	"fmt"
	"slices"

	"pawl/internal/pattern"
	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// Changes implements [pattern.Changer]: the safe fixes first, then the safe updates.
func (d Sweep) Changes(scanned run.Scanned) (changes []pattern.Change, err error) {
	s, err := stored(scanned)
	for _, f := range s.Findings {
		if f.Script != "" {
			changes = append(changes, pattern.Change{Name: f.changeName(), Script: f.Script, Check: func(before, after toolchain.Files) error { return d.check(f, before, after) }})
		}
	}
	return changes, err
}

func (f finding) changeName() string { return f.name() + " in " + f.File }

// check holds what a tool did against what it was asked. Some go further than they are told, and some do nothing.
func (d Sweep) check(f finding, before, after toolchain.Files) error {
	was, err := lockfile.Read(before, f.File)
	if err != nil {
		return err
	}
	now, err := lockfile.Read(after, f.File)
	if err != nil {
		return err
	}
	if was.Floor != now.Floor || stdlib(was) != stdlib(now) {
		return fmt.Errorf("it changes the version of %s that the project asks for", now.Ecosystem.Language())
	}
	highest := map[string]string{}
	for _, pkg := range now.Packages {
		if highest[pkg.Name] == "" || now.Ecosystem.Compare(pkg.Version, highest[pkg.Name]) > 0 {
			highest[pkg.Name] = pkg.Version
		}
	}
	for _, pkg := range was.Packages {
		// Where a package can have several copies, the highest may go with the one parent that wanted it.
		single := pkg.Direct() || now.Ecosystem == ecosystem.Go
		if left := highest[pkg.Name]; single && left != "" && now.Ecosystem.Compare(left, pkg.Version) < 0 {
			return fmt.Errorf("it would take %s back to %s", pkg.Name, left)
		}
	}
	for i, m := range f.Moves {
		switch reached := f.reached(now)[i]; {
		case reached == "":
			return fmt.Errorf("the tool did not move %s to %s", m.Name, m.To)
		case now.Ecosystem.Breaks(m.From, reached) != "", reached != m.To && d.With.MinAge > 0:
			return fmt.Errorf("the tool took %s %s, which is not the version that was weighed", m.Name, reached)
		}
	}
	return nil
}

func stdlib(p *lockfile.Project) string {
	if i := slices.IndexFunc(p.Packages, func(pkg *lockfile.Package) bool { return pkg.Name == ecosystem.Stdlib }); i >= 0 {
		return p.Packages[i].Version
	}
	return ""
}

// reached returns the version that each move has come to in a project, or "" for one that has not been made.
func (f finding) reached(p *lockfile.Project) []string {
	versions := make([]string, len(f.Moves))
	for i, m := range f.Moves {
		for _, pkg := range p.Packages {
			// Other packages may keep a copy of their own at the old version.
			if pkg.Name != m.Name || !f.Indirect && !pkg.Direct() {
				continue
			}
			if pkg.Version == m.From {
				versions[i] = ""
				break
			}
			if p.Ecosystem.Compare(pkg.Version, m.To) >= 0 && (versions[i] == "" || p.Ecosystem.Compare(pkg.Version, versions[i]) < 0) {
				versions[i] = pkg.Version
			}
		}
	}
	return versions
}

// applied reads from the delivered files which updates are in them, whatever the tools or the agent said.
func (r *report) applied(result pattern.Result) {
	r.made, r.leftOut = map[int]bool{}, map[int]string{}
	projects := map[string]*lockfile.Project{}
	for i, f := range r.Findings {
		// A fix may have come with another update.
		if f.Script == "" && (f.Kind != vulnerable || f.Moves[0].To == "" || f.isStdlib()) {
			continue
		}
		if projects[f.File] == nil {
			projects[f.File], _ = lockfile.Read(result.Files, f.File) // One that is broken now holds no update.
		}
		if reached := f.reached(projects[f.File]); !slices.Contains(reached, "") {
			r.made[i] = true
			for j, version := range reached {
				f.Moves[j].To = version
			}
		} else if f.Script != "" {
			r.leftOut[i] = result.Omitted[f.changeName()]
		}
	}
}
