package deps

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"pawl/internal/pattern/deps/lockfile"
)

// noMatchingUpdate ends the reason for a trap whose partner cannot be updated.
const noMatchingUpdate = ", which has no update to match"

// constraints are the rules between a project's packages: peer ranges, shared versions, and the `together` option.
type constraints struct {
	project  *lockfile.Project
	together [][]string
	// directByName indexes all direct dependencies, including ignored ones.
	directByName map[string][]*lockfile.Package
	// peersOf maps a name to the packages that have a peer range for that name.
	peersOf map[string][]*lockfile.Package
}

// plan has at most one update for each package. Its updates are checked as if they were all made.
type plan map[*lockfile.Package]*update

func newConstraints(p *lockfile.Project, together [][]string) constraints {
	c := constraints{
		project:      p,
		together:     together,
		directByName: map[string][]*lockfile.Package{},
		peersOf:      map[string][]*lockfile.Package{},
	}
	for _, pkg := range p.Packages {
		for name := range pkg.Peers {
			c.peersOf[name] = append(c.peersOf[name], pkg)
		}
		if pkg.IsDirect() {
			c.directByName[pkg.Name] = append(c.directByName[pkg.Name], pkg)
		}
	}
	return c
}

// updateFindings returns a finding for each group of updates that must be made together, and a trap for each update
// that the constraints do not allow.
func (c constraints) updateFindings(direct []*dependency) (findings []finding) {
	safePlan, highestPlan := plan{}, plan{}
	for _, d := range direct {
		if d.safe != nil {
			safePlan[d.Package] = d.safe
		}
		if u := cmp.Or(d.risky, d.safe); u != nil {
			highestPlan[d.Package] = u
		}
		if d.successor != nil {
			findings = append(findings, updateFinding(c.project, d.successor))
		}
	}
	blocked := map[*update]string{}
	c.dropBlocked(direct, highestPlan, safePlan, blocked)
	c.dropBlocked(direct, safePlan, nil, blocked)

	// A package that can be updated only with a breaking update of another package is listed with that update.
	inBreakingGroup := map[*lockfile.Package]bool{}
	for _, group := range c.groups(direct, highestPlan) {
		if f := updateFinding(c.project, group...); f.Kind == breaking {
			findings = append(findings, f)
			for _, u := range group {
				inBreakingGroup[u.Package] = true
			}
		}
	}
	for _, group := range c.groups(direct, safePlan) {
		findings = append(findings, updateFinding(c.project, group...))
	}
	for _, d := range direct {
		if why := blocked[d.risky]; why != "" {
			findings = append(findings, newFinding(c.project, trap, d.Package, d.risky.To, why))
		}
		if why := blocked[d.safe]; why != "" && safePlan[d.Package] == nil && !inBreakingGroup[d.Package] {
			findings = append(findings, newFinding(c.project, trap, d.Package, d.safe.To, why))
		}
	}
	return findings
}

// dropBlocked removes updates from a plan until the rest meet all constraints, and records each reason in blocked.
// If fallback has a different update for the same package, that update is tried instead.
func (c constraints) dropBlocked(direct []*dependency, p, fallback plan, blocked map[*update]string) {
	for changed := true; changed; {
		changed = false
		for _, d := range direct {
			u := p[d.Package]
			if u == nil {
				continue
			}
			_, why := c.companions(u, p)
			if why == "" {
				continue
			}
			changed = true
			blocked[u] = why
			delete(p, d.Package)
			if other := fallback[d.Package]; other != nil && other != u {
				p[d.Package] = other
			}
		}
	}
}

// companions returns the updates in a plan that must be made together with u, or else why the plan does not allow u.
func (c constraints) companions(u *update, p plan) (all []*update, whyBlocked string) {
	checks := []func(*update, plan) ([]*update, string){c.checkOthersPeers, c.checkOwnPeers, c.checkTogether}
	for _, check := range checks {
		needed, why := check(u, p)
		if why != "" {
			return nil, why
		}
		all = append(all, needed...)
	}
	return all, ""
}

// checkOthersPeers checks u against the peer ranges that other packages have for it.
func (c constraints) checkOthersPeers(u *update, p plan) (needed []*update, whyBlocked string) {
	// A range that the installed version already violates is not the update's fault.
	breaks := func(peerRange string) bool {
		return c.project.Ecosystem.Allows(peerRange, u.Version) && !c.project.Ecosystem.Allows(peerRange, u.To)
	}
	reason := func(other *lockfile.Package, peerRange string) string {
		return fmt.Sprintf("it would break the peer range of %s, which needs %s %s", other.Name, u.Name, peerRange)
	}
	for _, other := range c.peersOf[u.Name] {
		if planned := p[other]; planned != nil && planned.peers[u.Name] != "" && breaks(planned.peers[u.Name]) {
			return nil, reason(other, planned.peers[u.Name])
		}
		if !breaks(other.Peers[u.Name]) {
			continue
		}
		unblocker := c.unblocker(other, u, p)
		if unblocker == nil {
			return nil, reason(other, other.Peers[u.Name])
		}
		needed = append(needed, unblocker)
	}
	return needed, ""
}

// unblocker returns the planned update that makes another package's peer range allow u, or nil. For an indirect
// dependency it returns an update of a direct ancestor, which is likely but not certain to have that effect.
func (c constraints) unblocker(other *lockfile.Package, u *update, p plan) *update {
	if planned := p[other]; planned != nil && c.project.Ecosystem.Allows(cmp.Or(planned.peers[u.Name], u.To), u.To) {
		return planned
	}
	if other.IsDirect() {
		return nil
	}
	for _, ancestor := range other.DirectAncestors() {
		if planned := p[ancestor]; planned != nil {
			return planned
		}
	}
	return nil
}

// checkOwnPeers checks the peer ranges of u's release against the project's direct dependencies.
func (c constraints) checkOwnPeers(u *update, p plan) (needed []*update, whyBlocked string) {
	for _, name := range slices.Sorted(maps.Keys(u.peers)) {
		peerRange, installed := u.peers[name], c.directByName[name]
		inRange := func(pkg *lockfile.Package) bool { return c.project.Ecosystem.Allows(peerRange, pkg.Version) }
		if len(installed) == 0 || slices.ContainsFunc(installed, inRange) {
			continue
		}
		peer := installed[0]
		planned := p[peer]
		if planned == nil || !c.project.Ecosystem.Allows(peerRange, planned.To) {
			return nil, fmt.Sprintf("its peer range needs %s %s, and %s is installed", name, peerRange, peer.Version)
		}
		needed = append(needed, planned)
	}
	return needed, ""
}

// checkTogether checks that the partners of u's package move with it.
func (c constraints) checkTogether(u *update, p plan) (needed []*update, whyBlocked string) {
	for _, partner := range c.partners(u.Package) {
		// Partners that have the same version must keep having the same version.
		planned := p[partner]
		if planned == nil || partner.Version == u.Version && planned.To != u.To {
			return nil, "it must move together with " + partner.Name + noMatchingUpdate
		}
		needed = append(needed, planned)
	}
	return needed, ""
}

// partners returns the direct dependencies that must be updated together with a package, because the loop says so or
// because they share its version.
func (c constraints) partners(pkg *lockfile.Package) (partners []*lockfile.Package) {
	e := c.project.Ecosystem
	partners = slices.Clone(pkg.SharesVersion)
	for _, patterns := range c.together {
		group := selectors(patterns)
		if !group.matchName(e, pkg.Name) {
			continue
		}
		for _, other := range c.project.Packages {
			if other.IsDirect() && other.Name != pkg.Name && group.matchName(e, other.Name) {
				partners = append(partners, other)
			}
		}
	}
	return partners
}

// groups divides a plan without blocked updates into the sets of updates that depend on each other.
func (c constraints) groups(direct []*dependency, p plan) (groups [][]*update) {
	linked := map[*update][]*update{}
	for _, u := range p {
		companions, _ := c.companions(u, p)
		for _, other := range companions {
			linked[u] = append(linked[u], other)
			linked[other] = append(linked[other], u)
		}
	}
	seen := map[*update]bool{}
	for _, d := range direct {
		first := p[d.Package]
		if first == nil || seen[first] {
			continue
		}
		seen[first] = true
		group := []*update{first}
		// The group grows during this breadth-first search.
		for i := 0; i < len(group); i++ {
			for _, u := range linked[group[i]] {
				if !seen[u] {
					seen[u] = true
					group = append(group, u)
				}
			}
		}
		slices.SortFunc(group, func(a, b *update) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
		})
		groups = append(groups, group)
	}
	return groups
}
