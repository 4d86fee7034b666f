package reach

import (
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"pawl/internal/toolchain"
)

var (
	// notProduction matches the paths of tests, and of the files that ./... leaves out.
	notProduction = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`_test\.go$|(^|/)([._]|(testdata|vendor)/)`)
	})
	// neverBuilt matches the constraint of a file that only pins tools, or is a generator.
	neverBuilt = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^//(go:build| \+build) (tools?|ignore)$`)
	})
)

// checkOtherBuilds withdraws NotBuilt from each module that a file imports for another platform or under a build tag.
// dir is the directory of the project.
func checkOtherBuilds(queries []query, dir string, files toolchain.Files) error {
	if !slices.ContainsFunc(queries, func(q query) bool { return q.result.Status == NotBuilt }) {
		return nil
	}
	for _, file := range productionFiles(dir, files) {
		source, err := files.Read(file)
		if err != nil {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, source, parser.ImportsOnly)
		if err != nil || neverBuilt().MatchString(source) {
			continue // No build has such a file.
		}
		for _, spec := range parsed.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
			for i, q := range queries {
				if q.result.Status == NotBuilt && q.provides(imported) {
					queries[i].result = unknown(file + " imports it, but only for another platform or under a build tag")
				}
			}
		}
	}
	return nil
}

// provides reports whether an import path may belong to the query's module.
func (q *query) provides(importPath string) bool {
	prefix := q.module.Name
	if q.module.Replaces != "" {
		prefix = q.module.Replaces
	}
	return strings.HasPrefix(importPath+"/", prefix+"/")
}

// productionFiles returns the Go files of the module in a directory, apart from tests.
func productionFiles(dir string, files toolchain.Files) (found []string) {
	for _, file := range files.Paths {
		rest, ok := strings.CutPrefix(file, strings.TrimPrefix(dir+"/", "./"))
		if !ok || path.Ext(file) != ".go" || notProduction().MatchString(rest) {
			continue
		}
		module := path.Dir(file)
		for module != dir && !files.Has(path.Join(module, "go.mod")) {
			module = path.Dir(module)
		}
		if module == dir {
			found = append(found, file)
		}
	}
	return found
}
