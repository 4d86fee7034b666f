package lockfile

import (
	"cmp"
	"regexp"
	"slices"
	"sync"
)

// devName matches the names that people give to the groups, extras and requirements files for tests and tools.
var devName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[-_./])(dev|develop|development|tests?|testing|lint|linting|linters?|docs?|` +
		`documentation|typing|typecheck|mypy|coverage|pre-commit|benchmarks?)($|[-_./])`)
})

// isDevName reports whether a group or a file is named as one for tests and tools. A group of any other name, such as
// "server", may well be installed in production.
func isDevName(name string) bool { return devName().MatchString(name) }

// markDevOnly sets DevOnly for the packages that dev dependencies lead to, unless anything else leads to them too.
func (p *Project) markDevOnly() {
	children := map[*Package][]*Package{}
	var devRoots, productionRoots []*Package
	for _, pkg := range p.Packages {
		for _, parent := range slices.Concat(pkg.Parents, pkg.possibleParents) {
			children[parent] = append(children[parent], pkg)
		}
		if slices.ContainsFunc(pkg.Declarations, func(d Declaration) bool { return d.dev }) {
			devRoots = append(devRoots, pkg)
		}
	}
	forDev := reachable(devRoots, func(pkg *Package) []*Package { return children[pkg] })
	for _, pkg := range p.Packages {
		// If nothing explains why a package is installed, it counts as production.
		if !forDev[pkg] || pkg.hasUnknownParent || pkg.isDeclaredForProduction() {
			productionRoots = append(productionRoots, pkg)
		}
	}
	forProduction := reachable(productionRoots, func(pkg *Package) []*Package { return children[pkg] })
	for _, pkg := range p.Packages {
		pkg.DevOnly = !forProduction[pkg]
	}
}

func (p *Package) isDeclaredForProduction() bool {
	return slices.ContainsFunc(p.Declarations, func(d Declaration) bool { return !d.dev })
}

// mayRequire records that parent may use any of the project's versions of a package. A nil parent is not from a
// registry.
func mayRequire(parent *Package, versions []*Package) {
	for _, pkg := range versions {
		if parent == nil {
			pkg.hasUnknownParent = true
		} else {
			pkg.possibleParents = append(pkg.possibleParents, parent)
		}
	}
}

// versionsByName indexes the project's packages by name.
func (p *Project) versionsByName() map[string][]*Package {
	byName := map[string][]*Package{}
	for _, pkg := range p.Packages {
		byName[pkg.Name] = append(byName[pkg.Name], pkg)
	}
	return byName
}

// BroughtInBy returns all the direct dependencies that lead to the package, apart from the package itself. Those for
// production come first, and each kind is in order of name. [Package.DirectAncestors] returns only the nearest.
func (p *Package) BroughtInBy() (direct []*Package) {
	for ancestor := range reachable(p.Parents, func(pkg *Package) []*Package { return pkg.Parents }) {
		if ancestor.IsDirect() && ancestor != p {
			direct = append(direct, ancestor)
		}
	}
	rank := func(pkg *Package) int {
		if pkg.isDeclaredForProduction() && !pkg.DevOnly {
			return 0
		}
		return 1
	}
	slices.SortFunc(direct, func(a, b *Package) int {
		return cmp.Or(rank(a)-rank(b), compareNames(a, b), cmp.Compare(a.Version, b.Version))
	})
	return direct
}

// reachable returns some packages together with all that next leads to from them.
func reachable(start []*Package, next func(*Package) []*Package) map[*Package]bool {
	seen := map[*Package]bool{}
	queue := slices.Clone(start)
	// The list grows as packages are found.
	for i := 0; i < len(queue); i++ {
		if pkg := queue[i]; !seen[pkg] {
			seen[pkg] = true
			queue = append(queue, next(pkg)...)
		}
	}
	return seen
}
