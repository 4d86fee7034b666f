package maven

import (
	"cmp"
	"fmt"
	"sync"
)

// maxImports limits how many BOMs are searched for one version.
const maxImports = 500

// managementKey is what must be equal for an entry of dependencyManagement to apply to a dependency.
type managementKey struct{ name, kind, classifier string }

// management is what dependency management says about a package. It has no version if it says nothing.
type management struct {
	Dependency
	scope      string
	exclusions []coordinates
}

// manage looks a package up in the model's dependency management, and then in its BOMs in order.
func (m *model) manage(key managementKey) management { return m.search(key, map[*model]bool{}) }

// search implements manage. searched contains the models that were already searched.
func (m *model) search(key managementKey, searched map[*model]bool) management {
	failure := func(err error) management { return management{Dependency: Dependency{Err: err}} }
	if searched[m] {
		return management{}
	}
	if searched[m] = true; len(searched) > maxImports {
		return failure(fmt.Errorf("it imports more than %d BOMs", maxImports))
	}
	if e, ok := m.managed[key]; ok {
		return management{m.resolve(e), m.expandText(e.Scope.text), m.exclusions(e)}
	}
	for _, bom := range m.boms() {
		if bom.Err != nil {
			return failure(bom.Err)
		}
		found := bom.model.search(key, searched)
		if bom.model.chain[0].file == "" {
			found.Through = cmp.Or(bom.Through, bom.Name)
		}
		if found.Err != nil || found.Version.Text != "" {
			return found
		}
	}
	return management{}
}

// importedBOM is a BOM that a model imports. It has a model unless Err is set.
type importedBOM struct {
	Dependency
	model *model
}

// readBOMs reads the BOMs that the model imports, in parallel. If a parent is missing, they are not known.
func (m *model) readBOMs() []importedBOM {
	if m.parentErr != nil {
		return []importedBOM{{Dependency: Dependency{Err: m.parentErr}}}
	}
	boms := make([]importedBOM, len(m.imports))
	var wg sync.WaitGroup
	for i, e := range m.imports {
		wg.Go(func() {
			bom := &boms[i]
			if bom.Dependency = m.resolve(e); bom.Err == nil {
				bom.model, bom.Err = m.resolver.modelOf(m.repositories, bom.Name, bom.Version.Text)
			}
		})
	}
	wg.Wait()
	return boms
}
