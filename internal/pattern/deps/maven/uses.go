package maven

// Uses records which packages a build uses for production, and which for tests and tools.
type Uses struct {
	// forProduction has an entry for each package that is used at all.
	forProduction map[string]bool
	// incomplete means that production also uses packages that are not known.
	incomplete bool
}

// Add records one use of a package. An empty name stands for packages that are not known.
func (u *Uses) Add(name string, forProduction bool) {
	if name == "" {
		u.incomplete = u.incomplete || forProduction
		return
	}
	if u.forProduction == nil {
		u.forProduction = map[string]bool{}
	}
	u.forProduction[name] = u.forProduction[name] || forProduction
}

// IsDevOnly reports whether it is known that only tests and tools use a package.
func (u *Uses) IsDevOnly(name string) bool {
	forProduction, isUsed := u.forProduction[name]
	return isUsed && !forProduction && !u.incomplete
}

// addUses records what a build's modules use, with and without each of their profiles. The indirect dependencies must
// have been recorded as uses for tests already.
func (b *Build) addUses(models []*model) {
	forProduction := make([][]entry, len(models))
	hasTests := false
	for i, m := range models {
		for _, e := range m.dependencies {
			isTest := m.scopeOf(e) == "test"
			b.Uses.Add(m.keyOf(e).name, !isTest)
			if hasTests = hasTests || isTest; !isTest {
				forProduction[i] = append(forProduction[i], e)
			}
		}
	}
	for i, m := range models {
		if !hasTests || m.resolver.remote == nil || m.parentErr != nil {
			b.Uses.Add("", true)
			return
		}
		// The nearest path to a package may start at a test dependency although another does not.
		var production Build
		m.addIndirectTo(&production, forProduction[i])
		for _, d := range production.Dependencies {
			if b.Uses.Add(d.Name, true); d.Err != nil {
				b.Uses.Add("", true)
			}
		}
	}
}
