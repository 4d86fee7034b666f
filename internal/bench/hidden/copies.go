package hidden

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/bench"
	"pawl/internal/disk"
	"pawl/internal/mutation"
	"pawl/internal/proof"
	"pawl/internal/run"
)

// This file looks for a later copy of the project among the files that an agent could read. A dependency may depend on
// a newer release of the project itself, and the project may be installed on the machine.

// minLineLength is the length from which a line says something about the file that has it.
const minLineLength = 12

// fileIndex holds the paths of files by their names.
type fileIndex map[string][]string

// indexFiles lists the source files below some directories. It leaves out whatever it cannot read, as a command would.
func indexFiles(dirs []string) fileIndex {
	index := fileIndex{}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				index[entry.Name()] = append(index[entry.Name()], file)
			}
			return nil
		})
	}
	return index
}

// CheckCopies returns a [*bench.RejectedError] if a command that starts from a base could read the solution's change.
func (t *Tests) CheckCopies(ctx context.Context, base run.Commit) error {
	v := t.verifier
	v.Base = base
	parts, err := proof.Split(ctx, v, t.solution)
	if err != nil {
		return err
	}
	t.prober.Clean()
	if err := v.Workspace.Prepare(ctx, base); err != nil {
		return rejectSetupError(err)
	}
	dirs, err := v.Workspace.InstalledDirs()
	if err != nil {
		return err
	}
	installed := indexFiles(dirs)
	t.lab.listMachine.Do(func() { t.lab.machineFiles = indexFiles(t.lab.Workspaces.MachineDirs()) })

	for _, change := range parts.Sources {
		name, own := path.Base(change.Path), filepath.Join(v.Workspace.Dir, change.Path)
		for _, file := range slices.Concat(installed[name], t.lab.machineFiles[name]) {
			data, err := disk.ReadFile(os.OpenFile, file, mutation.MaxSourceBytes)
			if file != own && err == nil && hasChange(mutation.Parse(change.Path, string(data)).Code, change) {
				return bench.Reject(bench.AnswerInstalled, "%s has the change to %s",
					strings.TrimPrefix(file, v.Workspace.Dir+"/"), change.Path)
			}
		}
	}
	return nil
}

// hasChange reports whether some code is a version of a file from after its change. It must have at least half of the
// file's lines, and either a line that the change adds or none of the lines that it removes.
func hasChange(code string, change proof.SourceChange) bool {
	lines := slices.Sorted(slices.Values(proof.TrimmedLines(code)))
	sorted := func(lines []string) []string { return slices.Sorted(slices.Values(lines)) }

	telling := slices.DeleteFunc(slices.Clone(change.After), func(line string) bool { return len(line) < minLineLength })
	if len(telling) == 0 || 2*len(Intersect(telling, lines)) < len(telling) {
		return false
	}
	if added := Subtract(change.Added, sorted(change.Before)); added != nil {
		return Intersect(added, lines) != nil
	}
	if removed := Subtract(change.Removed, sorted(change.After)); removed != nil {
		return Intersect(removed, lines) == nil
	}
	return slices.Equal(proof.TrimmedLines(code), change.After) // The change only moves or repeats lines.
}
