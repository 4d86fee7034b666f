package reach

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"pawl/internal/disk"
	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/osv"
)

// vulnerableImport is a package with its vulnerable functions. If it lists none, all are vulnerable.
type vulnerableImport struct {
	Path    string   `json:"path"`
	Symbols []string `json:"symbols"`
}

// importsOf returns the vulnerable packages that a record names in a module, for all platforms and versions.
func importsOf(record *osv.Record, pkg *lockfile.Package) (imports []vulnerableImport) {
	for _, affected := range record.Affected {
		if affected.Package.Ecosystem != ecosystem.Go || affected.Package.Name != pkg.Name {
			continue
		}
		for _, imported := range affected.Specific.Imports {
			imports = append(imports, vulnerableImport{imported.Path, imported.Symbols})
		}
	}
	return imports
}

// object is a JSON object.
type object = map[string]any

// writeDatabase writes a database in the format of https://go.dev/security/vuln/database into an empty home directory.
// It has an entry for each query, whose ID is the query's index. Each entry affects every version, because the sweep
// has already compared the versions, and the Go in the sandbox may not be the one that go.mod asks for.
func writeDatabase(home string, queries []query) error {
	documents := map[string]any{"index/db": object{}}
	entries := map[string][]object{}
	for i, q := range queries {
		id := strconv.Itoa(i)
		imports := q.imports
		if imports == nil {
			// No package has this path. An entry without packages would have govulncheck trace every call of the module.
			imports = []vulnerableImport{{Path: "-"}}
		}
		entries[q.module.Name] = append(entries[q.module.Name], object{"id": id})
		documents["ID/"+id] = object{"id": id, "affected": []object{{
			"package":            object{"ecosystem": ecosystem.Go, "name": q.module.Name},
			"ranges":             []object{{"type": "SEMVER", "events": []object{{"introduced": "0"}}}},
			"ecosystem_specific": object{"imports": imports},
		}}}
	}
	var modules []object
	for _, module := range slices.Sorted(maps.Keys(entries)) {
		modules = append(modules, object{"path": module, "vulns": entries[module]})
	}
	documents["index/modules"] = modules

	files := map[string]string{}
	for name, document := range documents {
		encoded, err := json.Marshal(document)
		if err != nil {
			return err
		}
		files[name+".json"] = string(encoded)
	}
	return disk.WriteFiles(filepath.Join(home, databaseDir), files)
}
