package deps

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"pawl/internal/pattern/deps/lockfile"
)

// lane is one update for each of some packages, which are weighed as if all were made.
type lane map[*lockfile.Package]*update

// updates returns the updates that can be made, in the groups that they must be made in, and as traps those that cannot.
func (t *triage) updates() (findings []finding) {
	gentle, bold := lane{}, lane{}
	for _, d := range t.direct {
		if d.safe != nil {
			gentle[d.Package] = d.safe
		}
		if u := cmp.Or(d.top, d.safe); u != nil {
			bold[d.Package] = u
		}
		if d.successor != nil {
			findings = append(findings, t.advise(d.successor))
		}
	}
	blocked := map[*update]string{}
	t.dropBlocked(bold, maps.Clone(gentle), blocked)
	t.dropBlocked(gentle, nil, blocked)
	// A package that can move only with a breaking update of another is listed with that.
	advised := map[*lockfile.Package]bool{}
	for _, group := range t.groups(bold) {
		if f := t.advise(group...); f.Kind == breaking {
			findings = append(findings, f)
			for _, u := range group {
				advised[u.Package] = true
			}
		}
	}
	for _, group := range t.groups(gentle) {
		findings = append(findings, t.advise(group...))
	}
	for _, d := range t.direct {
		if why := blocked[d.top]; why != "" {
			findings = append(findings, t.about(trap, d.Package, d.top.To, why))
		}
		if why := blocked[d.safe]; why != "" && gentle[d.Package] == nil && !advised[d.Package] {
			findings = append(findings, t.about(trap, d.Package, d.safe.To, why))
		}
	}
	return findings
}

// dropBlocked takes out of a lane each update whose needs the others do not meet, until all are met. One of fallback may take its place.
func (t *triage) dropBlocked(l, fallback lane, blocked map[*update]string) {
	for changed := true; changed; {
		changed = false
		for _, d := range t.direct {
			u := l[d.Package]
			if u == nil {
				continue
			}
			if _, why := t.needs(u, l); why != "" {
				changed, blocked[u] = true, why
				delete(l, d.Package)
				if fallback[d.Package] != nil && fallback[d.Package] != u {
					l[d.Package] = fallback[d.Package]
				}
			}
		}
	}
}

// needs returns the updates of a lane that u must be made with, or why it cannot be made with that lane.
func (t *triage) needs(u *update, l lane) (with []*update, why string) {
	allows := t.Ecosystem.Allows
	for _, other := range t.peerOf[u.Name] {
		wanted := other.Peers[u.Name]
		if next := l[other]; next != nil && next.peers[u.Name] != "" && allows(next.peers[u.Name], u.Version) && !allows(next.peers[u.Name], u.To) {
			wanted = next.peers[u.Name]
		} else if !allows(wanted, u.Version) || allows(wanted, u.To) {
			continue
		} else if enabler := t.enabler(other, u, l); enabler != nil {
			with = append(with, enabler)
			continue
		}
		return nil, fmt.Sprintf("it would break the peer range of %s, which needs %s %s", other.Name, u.Name, wanted)
	}
	for _, name := range slices.Sorted(maps.Keys(u.peers)) {
		wanted, installed := u.peers[name], t.named[name]
		if len(installed) == 0 || slices.ContainsFunc(installed, func(p *lockfile.Package) bool { return allows(wanted, p.Version) }) {
			continue
		}
		if next := l[installed[0]]; next == nil || !allows(wanted, next.To) {
			return nil, fmt.Sprintf("its peer range needs %s %s, and %s is installed", name, wanted, installed[0].Version)
		}
		with = append(with, l[installed[0]])
	}
	for _, partner := range t.partners(u.Package) {
		// Packages that are at one version stay at one.
		if next := l[partner]; next == nil || partner.Version == u.Version && next.To != u.To {
			return nil, fmt.Sprintf("it must move together with %s, which has no update to match", partner.Name)
		}
		with = append(with, l[partner])
	}
	return with, ""
}

// enabler returns the update that gets a package's peer range out of u's way. For an indirect
// one that is an update of what brings it in, which can only be hoped to do so.
func (t *triage) enabler(other *lockfile.Package, u *update, l lane) *update {
	if next := l[other]; next != nil && t.Ecosystem.Allows(cmp.Or(next.peers[u.Name], u.To), u.To) {
		return next
	}
	if other.Direct() {
		return nil
	}
	for _, root := range other.Through() {
		if l[root] != nil {
			return l[root]
		}
	}
	return nil
}

// partners returns the direct dependencies that the loop has declared to move with a package.
func (t *triage) partners(pkg *lockfile.Package) (partners []*lockfile.Package) {
	for _, patterns := range t.With.Together {
		if group := selectors(patterns); group.name(t.Ecosystem, pkg.Name) {
			for _, other := range t.Packages {
				if other.Direct() && other.Name != pkg.Name && group.name(t.Ecosystem, other.Name) {
					partners = append(partners, other)
				}
			}
		}
	}
	return partners
}

// groups divides a lane with no blocked update into the sets of updates that need each other.
func (t *triage) groups(l lane) (groups [][]*update) {
	linked := map[*update][]*update{}
	for _, u := range l {
		with, _ := t.needs(u, l)
		for _, other := range with {
			linked[u], linked[other] = append(linked[u], other), append(linked[other], u)
		}
	}
	seen := map[*update]bool{nil: true}
	for _, d := range t.direct {
		var group []*update
		for queue := []*update{l[d.Package]}; len(queue) > 0; queue = queue[1:] {
			if u := queue[0]; !seen[u] {
				seen[u], group, queue = true, append(group, u), append(queue, linked[u]...)
			}
		}
		if group != nil {
			slices.SortFunc(group, func(a, b *update) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version)) })
			groups = append(groups, group)
		}
	}
	return groups
}
