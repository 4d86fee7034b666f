package reach

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
)

// message is the part that Pawl reads of an object in govulncheck's output.
type message struct {
	// SBOM lists the modules that the code is built with.
	SBOM *struct {
		Modules []struct{ Path, Version string }
	}
	Finding *struct {
		OSV string
		// Trace starts with what is vulnerable: a module, a package or a function. The callers of a function follow it.
		Trace []frame
	}
}

type frame struct {
	Module, Package, Function, Receiver string
	// Position is the call that the function makes. Its file is relative to the module.
	Position struct {
		Filename string
		Line     int
	}
}

func (f frame) String() string {
	parts := []string{path.Base(f.Package), strings.TrimPrefix(f.Receiver, "*"), f.Function}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ".")
}

// readFindings sets the result of each query from govulncheck's output. locate returns the path in the repository of
// one of the module's files, or "" if the repository does not have it.
func readFindings(output io.Reader, queries []query, locate func(file string) string) error {
	var built map[string]bool
	reported := make([]bool, len(queries))
	for decoder := json.NewDecoder(output); decoder.More(); {
		var m message
		if err := decoder.Decode(&m); err != nil {
			return fmt.Errorf("govulncheck's output is not valid: %w", err)
		}
		if m.SBOM != nil {
			built = map[string]bool{}
			for _, module := range m.SBOM.Modules {
				built[module.Path] = true
			}
		}
		if m.Finding == nil {
			continue
		}
		i, err := strconv.Atoi(m.Finding.OSV)
		if err != nil || i < 0 || i >= len(queries) || len(m.Finding.Trace) == 0 {
			return errors.New("govulncheck reported an advisory that it was not given")
		}
		reported[i] = true
		if m.Finding.Trace[0].Function != "" {
			queries[i].addCall(called(m.Finding.Trace, locate))
		}
	}
	if built == nil {
		return errors.New("govulncheck did not list the modules")
	}
	for i := range queries {
		queries[i].conclude(built[queries[i].module.Name], reported[i])
	}
	return nil
}

// called returns the result for a trace, with the last call that the project's own code makes.
func called(trace []frame, locate func(file string) string) Result {
	own := slices.IndexFunc(trace, func(f frame) bool { return f.Module == trace[len(trace)-1].Module })
	r := Result{Status: Called}
	if at := trace[own].Position; at.Line > 0 && locate(at.Filename) != "" {
		r.File, r.Line = locate(at.Filename), at.Line
	}
	for _, f := range slices.Backward(trace[:own+1]) {
		r.Calls = append(r.Calls, f.String())
	}
	return r
}

// addCall keeps the most direct call that has a place in the code. Govulncheck reports calls in any order.
func (q *query) addCall(r Result) {
	const noPlace = 1000
	distance := func(r Result) int {
		if r.File == "" {
			return noPlace + len(r.Calls)
		}
		return len(r.Calls)
	}
	order := cmp.Or(distance(r)-distance(q.result), cmp.Compare(r.File, q.result.File), r.Line-q.result.Line,
		slices.Compare(r.Calls, q.result.Calls))
	if q.result.Status != Called || order < 0 {
		q.result = r
	}
}

// conclude sets the result if no call was found. isBuilt and isReported say whether govulncheck has listed the module,
// and whether it has matched the record to it.
func (q *query) conclude(isBuilt, isReported bool) {
	switch {
	case q.result.Status == Called:
	case !isBuilt && !isReported:
		q.result = Result{Status: NotBuilt}
	case !isReported:
		q.result = unknown("govulncheck did not apply the advisory to the module")
	case q.module.Replaces != "":
		q.result = unknown("govulncheck cannot follow calls into a module that replaces another")
	case q.imports == nil:
		q.result = unknown("the advisory names no function")
	default:
		q.result = Result{Status: NotCalled}
	}
}
