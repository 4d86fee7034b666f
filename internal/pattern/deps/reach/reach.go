// Package reach finds out whether a Go module's code reaches the functions that advisories name, with govulncheck.
//
// Govulncheck loads the code with the go command, so it runs in the sandbox. Its database is made of the records that
// the sweep already has, and it needs no network. It looks at the code apart from tests, as this machine builds it
// without build tags, and does not follow calls that are made by reflection.
package reach

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/osv"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

const (
	timeout = 10 * time.Minute
	// maxOutput limits what is read of govulncheck's findings.
	maxOutput = 64 << 20
	// databaseDir is below the home directory of commands.
	databaseDir = "vulndb"
)

// Status says how close a project's production code comes to a vulnerability.
type Status string

// The statuses, from the closest to the most distant.
const (
	// Called means that the code calls a vulnerable function, directly or through its dependencies.
	Called Status = "called"
	// Unknown means that the check failed, or that the advisory names no function. The code may call it.
	Unknown Status = "unknown"
	// NotCalled means that the code is built with the module, but calls no vulnerable function.
	NotCalled Status = "not-called"
	// NotBuilt means that the code is built without the module, so at most tests and tools use it.
	NotBuilt Status = "not-built"
)

// byCloseness lists the statuses, the closest first.
var byCloseness = []Status{Called, Unknown, NotCalled, NotBuilt}

// Result is the answer for one advisory.
type Result struct {
	Status Status `json:"status"`
	// Reason says why the status is Unknown. It may contain text from the repository.
	Reason string `json:"reason,omitzero"`
	// File and Line are the call in the project's own code that leads to a vulnerable function, if the status is Called.
	// File is relative to the root of the repository. It is empty if no statement makes the call, as for a package's
	// initialization.
	File string `json:"file,omitzero"`
	Line int    `json:"line,omitzero"`
	// Calls lists the functions from the one that has that call to the vulnerable one, such as "yaml.Unmarshal".
	Calls []string `json:"calls,omitzero"`
}

func unknown(reason string) Result { return Result{Status: Unknown, Reason: reason} }

// Results are the answers for one project. The zero value answers Unknown.
type Results struct {
	queries []query
	// failure is set if govulncheck did not finish.
	failure error
}

// query is one record for one installed module, with its answer.
type query struct {
	module *lockfile.Package
	record *osv.Record
	// imports lists the vulnerable packages. It is empty if the record names none.
	imports []vulnerableImport
	result  Result
}

// Check runs govulncheck on a Go project for the records that affect its modules, after it has downloaded the modules
// in the way that setup does. files are those of the base, and w must be a workspace without setup, which Check clears.
//
// It does nothing for another ecosystem, or if no record affects the project. Any failure makes all results Unknown.
func Check(
	ctx context.Context, w *workspace.Workspace, p *lockfile.Project, files toolchain.Files, matches osv.Matches,
) Results {
	var results Results
	if p.Ecosystem != ecosystem.Go {
		return results
	}
	for _, pkg := range p.Packages {
		for _, record := range matches[osv.Package{Ecosystem: p.Ecosystem, Name: pkg.Name, Version: pkg.Version}] {
			results.queries = append(results.queries, query{module: pkg, record: record, imports: importsOf(record, pkg)})
		}
	}
	if len(results.queries) > 0 {
		results.failure = results.answer(ctx, w, p.Dir(), files)
	}
	return results
}

// For returns the answer for an advisory of one of the project's modules.
func (r Results) For(module string, advisory osv.Advisory) Result {
	if r.failure != nil {
		return unknown(text.FirstLine(strings.Join(strings.Fields(r.failure.Error()), " "), 300))
	}
	queries := slices.DeleteFunc(slices.Clone(r.queries), func(q query) bool {
		return q.module.Name != module || !slices.Contains(advisory.IDs, q.record.ID)
	})
	// Of the records for one vulnerability, often only that of the Go project names the functions.
	if slices.ContainsFunc(queries, func(q query) bool { return q.imports != nil }) {
		queries = slices.DeleteFunc(queries, func(q query) bool { return q.imports == nil })
	}
	if len(queries) == 0 {
		return unknown("it was not checked")
	}
	return slices.MinFunc(queries, func(a, b query) int {
		return slices.Index(byCloseness, a.result.Status) - slices.Index(byCloseness, b.result.Status)
	}).result
}

// enterModule changes to the module in $PAWL_MODULE. Go refuses to work in a module that the go.work above it omits.
const enterModule = `cd "./$PAWL_MODULE" && ` +
	`{ go list -m -f '{{.Dir}}' | grep -xF "$PWD" >/dev/null || export GOWORK=off; } && `

// answer sets the result of each query.
func (r Results) answer(ctx context.Context, w *workspace.Workspace, dir string, files toolchain.Files) error {
	enter := "PAWL_MODULE='" + strings.ReplaceAll(dir, "'", `'\''`) + "' && " + enterModule
	// Unlike `go mod download`, this fetches only what the code imports, and nothing if that is vendored.
	if err := w.Download(ctx, enter+"go list -deps ./... >/dev/null"); err != nil {
		if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
			return fmt.Errorf("its packages could not be loaded: %s", withoutProgress(failed.Output))
		}
		return err
	}
	self, err := w.Self()
	if err != nil {
		return err
	}
	if err := writeDatabase(w.Home(), r.queries); err != nil {
		return err
	}
	findings, messages := &limitedBuffer{}, text.NewHeadTailBuffer(2000)
	exit, err := w.Run(ctx, sandbox.Command{
		Script:  enter + `"$PAWL_SELF" ` + role + ` "$HOME/` + databaseDir + `"`,
		Env:     []string{"PAWL_SELF=" + self},
		Timeout: timeout,
		Stdout:  findings,
		Stderr:  messages,
	})
	switch {
	case err != nil:
		return err
	case !exit.OK():
		return fmt.Errorf("govulncheck %s: %s", exit, strings.TrimSpace(messages.String()))
	case findings.exceeded:
		return errors.New("govulncheck printed too much")
	}
	locate := func(file string) string {
		if file = path.Join(dir, file); files.Has(file) {
			return file
		}
		return ""
	}
	if err := readFindings(&findings.content, r.queries, locate); err != nil {
		return err
	}
	return checkOtherBuilds(r.queries, dir, files)
}

// withoutProgress returns the output of the go command without its reports of progress.
func withoutProgress(output string) string {
	isProgress := func(line string) bool { return strings.HasPrefix(line, "go: downloading ") }
	return strings.Join(slices.DeleteFunc(strings.Split(output, "\n"), isProgress), "\n")
}

// limitedBuffer keeps up to maxOutput bytes.
type limitedBuffer struct {
	content  bytes.Buffer
	exceeded bool
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.exceeded = b.exceeded || b.content.Len()+len(p) > maxOutput; b.exceeded {
		return len(p), nil
	}
	return b.content.Write(p)
}
