package lockfile

import (
	"path"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/literal"
)

// backupSuffix is for a command's copy of a file. BSD's sed and GNU's have no common way to edit a file without one.
const backupSuffix = ".pawl"

// editRecipe returns the commands that replace the versions of some moves in the files that have them.
// No package manager does that for a handwritten file.
func (p *Project) editRecipe(moves []Move) (r recipe) {
	scripts := map[string][]string{}
	for _, m := range moves {
		for _, d := range m.Declarations {
			script, ok := p.reader.sedScript(d.written, m)
			if !ok || d.manual {
				return recipe{manualEdit: d.written.File}
			}
			if !slices.Contains(scripts[d.written.File], script) {
				scripts[d.written.File] = append(scripts[d.written.File], script)
			}
		}
	}
	for file, fileScripts := range sorted(scripts) {
		command := []string{"sed", "-i" + backupSuffix, "-E"}
		for _, script := range fileScripts {
			command = append(command, "-e", script)
		}
		file = pathArgument(relativePath(p.workDir, file))
		r.commands = append(r.commands, shellJoin(append(command, file)...), shellJoin("rm", file+backupSuffix))
	}
	return r
}

// sedScript returns the command for sed that makes a move in one place, and reports false if sed cannot make it.
func (r *Reader) sedScript(v literal.Value, m Move) (string, bool) {
	if !v.IsEditable() {
		return "", false
	}
	source, err := r.editable.Do(v.File, func() (string, error) {
		if r.IsPlainText != nil && !r.IsPlainText(v.File) {
			return "", nil
		}
		return r.Files.Read(v.File)
	})
	script, ok := v.SedScript(source, m.To, m.Earlier)
	return script, ok && err == nil
}

// relativePath returns the path that leads from a directory to a file. Both are relative to the repository's root.
func relativePath(dir, file string) string {
	up := ""
	for ; dir != "."; dir = path.Dir(dir) {
		if rest, ok := strings.CutPrefix(file+"/", dir+"/"); ok {
			return path.Clean(up + rest)
		}
		up += "../"
	}
	return path.Clean(up + file)
}

// linkSharedVersions finds the packages whose versions are written in the same place, such as a property.
func (p *Project) linkSharedVersions() {
	byPlace := map[literal.Value][]*Package{}
	for _, pkg := range p.Packages {
		for _, d := range pkg.Declarations {
			if d.written.IsEditable() && !slices.Contains(byPlace[d.written], pkg) {
				byPlace[d.written] = append(byPlace[d.written], pkg)
			}
		}
	}
	for _, pkg := range p.Packages {
		for _, d := range pkg.Declarations {
			for _, other := range byPlace[d.written] {
				if other != pkg && !slices.Contains(pkg.SharesVersion, other) {
					pkg.SharesVersion = append(pkg.SharesVersion, other)
				}
			}
		}
	}
}
