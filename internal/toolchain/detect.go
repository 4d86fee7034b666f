package toolchain

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"pawl/internal/text"
)

const (
	// MaxProjects limits the projects in subdirectories, because each adds to the time of every verification.
	MaxProjects = 50
	// maxReads limits the files that the search for projects reads, because each read starts a process.
	maxReads = 1000
)

var (
	// samplePath matches the directories whose code is not the repository's own product.
	samplePath = compileOnce(`(?i)(^|/)([._][^/]*|[^/]*\{\{[^/]*|([^/]*[-_])?(examples?|fixtures?)|samples?|demos?` +
		`|playgrounds?|test[-_]?data|templates?|template-[^/]*|resources|docs?|documentation|bench(es|marks?)?|fuzz` +
		`|vendor(ed)?|(third|3rd)[-_]?party|extern(als?)?|deps|subprojects|node_modules|site-packages|dist)(/|$)`)
	// testPath matches the directories of tests. A manifest there belongs to the tests of the project around it.
	testPath = compileOnce(`(?i)(^|/)(tests?|spec|e2e)(/|$)`)
)

// Detect finds the projects of a repository, and returns their commands.
// installed reports whether a program is on this machine.
func Detect(files Files, installed func(program string) bool) (Commands, error) {
	s := newSearch(files, installed)
	if err := s.visit(s.directory("")); err != nil {
		return Commands{}, err
	}
	s.visitSubdirectories()
	if !slices.ContainsFunc(s.projects, (*project).hasTestCommand) {
		if err := s.revisitRoot(); err != nil {
			return Commands{}, err
		}
	}
	projects := withoutUntested(withoutRedundantMake(s.projects, files))
	if s.readErr != nil {
		return Commands{}, s.readErr
	}
	return newCommands(files, projects, s.notes), nil
}

// search finds the projects of a repository. It visits each directory after those above it.
type search struct {
	// files reads each file only once.
	files     Files
	installed func(program string) bool
	markers   []string
	// candidates are the subdirectories that have a marker, and languageDirs are those whose marker is not that of a
	// fallback. Both are sorted.
	candidates, languageDirs []string
	directories              map[string]Directory
	reads                    int
	// readErr is the first failure to read a file. Detection must then fail, and not leave out a project.
	readErr error

	projects []*project
	notes    []string
}

func newSearch(files Files, installed func(program string) bool) *search {
	s := &search{
		installed:   installed,
		markers:     Collect(func(t *Toolchain) []string { return t.Project.Markers }),
		directories: map[string]Directory{},
	}
	s.files = Files{Paths: files.Paths, Read: s.readOnce(files.Read)}
	isLanguage := map[string]bool{}
	for _, t := range all {
		for _, marker := range t.Project.Markers {
			isLanguage[marker] = !t.Project.Fallback
		}
	}
	dirs := map[string]bool{}
	for _, file := range files.Paths {
		language, isMarker := isLanguage[path.Base(file)]
		if dir := parentDir(file); isMarker && dir != "" && !samplePath().MatchString(dir) && !testPath().MatchString(dir) {
			dirs[dir] = dirs[dir] || language
		}
	}
	s.candidates = slices.Sorted(maps.Keys(dirs))
	s.languageDirs = slices.DeleteFunc(slices.Clone(s.candidates), func(dir string) bool { return !dirs[dir] })
	return s
}

// readOnce returns a function that remembers what read has returned.
func (s *search) readOnce(read func(string) (string, error)) func(string) (string, error) {
	type result struct {
		source string
		err    error
	}
	results := map[string]result{}
	return func(name string) (string, error) {
		r, known := results[name]
		if !known {
			s.reads++
			r.source, r.err = read(name)
			results[name] = r
			if r.err != nil && s.readErr == nil {
				s.readErr = fmt.Errorf("%s: %w", text.StripControl(name), r.err)
			}
		}
		return r.source, r.err
	}
}

func (s *search) directory(name string) Directory {
	dir, known := s.directories[name]
	if !known {
		dir = Directory{Files: s.files.In(name), Path: name, Installed: s.installed}
		dir.HasMarker = dir.Has(s.markers...)
		dir.Subprojects = pathsIn(s.languageDirs, name)
		s.directories[name] = dir
	}
	return dir
}

// visitSubdirectories adds the projects below the root. One that is broken is left out, so that the others still work.
func (s *search) visitSubdirectories() {
	atRoot := len(s.projects)
	for _, name := range slices.SortedFunc(slices.Values(s.candidates), byDepth) {
		before := len(s.projects)
		if s.reads > maxReads {
			s.noteLimit(fmt.Sprintf("reads at most %d files to find projects", maxReads), name)
			return
		}
		if err := s.visit(s.directory(name)); err != nil {
			s.noteLeftOut(name, err.Error())
		}
		// PATH cannot hold a colon, and the other names cannot be stored or shown.
		isUnusable := strings.Contains(name, ":") || strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name)
		switch {
		case len(s.projects) > before && isUnusable:
			s.projects = s.projects[:before]
			s.noteLeftOut(name, "its path has a colon or a character that is not printable")
		case len(s.projects)-atRoot > MaxProjects:
			s.projects = s.projects[:before]
			s.noteLimit(fmt.Sprintf("detects at most %d projects in subdirectories", MaxProjects), name)
			return
		}
	}
}

// revisitRoot takes the whole repository for one project. It is for a repository in which no tests were found, because
// manifests without tests of their own, such as that of an extension, can hide tests that need no manifest.
func (s *search) revisitRoot() error {
	root := s.directory("")
	root.Subprojects = nil
	root.HasMarker = slices.ContainsFunc(all, func(t *Toolchain) bool {
		return !t.Project.BuildsExtensions && root.Has(t.Project.Markers...)
	})
	whole := search{files: s.files, installed: s.installed}
	err := whole.visit(root)
	if slices.ContainsFunc(whole.projects, (*project).hasTestCommand) {
		s.projects = whole.projects
	}
	return err
}

// visit adds the projects of one directory. After an error in one toolchain, it still tries the others.
func (s *search) visit(dir Directory) (firstErr error) {
	// lacking is the first fallback whose program is not installed. It is used only if no later fallback can run.
	var lacking *project
	for _, t := range all {
		if t.Project.Detect == nil || dir.Path != "" && !dir.Has(t.Project.Markers...) ||
			t.Project.Fallback && s.hasBetterTests(t, dir.Path) {
			continue
		}
		p, err := s.detect(t, dir)
		switch {
		case err != nil && t.Project.BuildsExtensions:
			s.noteLeftOut(dir.Path, err.Error())
		case err != nil:
			if firstErr == nil {
				firstErr = err
			}
		case p.Setup == "" && p.Test == "":
		case dir.Path != "" && p.missingTool() != "" && s.rootHasTests():
			s.noteMissingTool(p)
		case t.Project.Fallback && p.missingTool() != "":
			if lacking == nil {
				lacking = p
			}
		default:
			s.projects = append(s.projects, p)
		}
	}
	switch {
	case lacking == nil:
	case slices.ContainsFunc(s.projects, func(p *project) bool { return p.dir.Path == dir.Path && p.hasTestCommand() }):
		s.noteMissingTool(lacking)
	default:
		s.projects = append(s.projects, lacking)
	}
	return firstErr
}

// detect returns a toolchain's project in a directory. Its recipe is empty if there is no project, or if a project
// above covers the directory.
func (s *search) detect(t *Toolchain, dir Directory) (*project, error) {
	p := &project{toolchain: t, dir: dir}
	for above := dir.Path; above != ""; {
		above = parentDir(above)
		parent := s.directory(above)
		if !parent.Has(t.Project.Markers...) {
			continue
		}
		if t.Project.Within == nil {
			return p, nil
		}
		recipe, isMember, err := t.Project.Within(parent, dir)
		if isMember || err != nil {
			p.Recipe = recipe
			p.workspace = s.find(t, above)
			return p, err
		}
	}
	var err error
	p.Recipe, err = t.Project.Detect(dir)
	return p, err
}

// find returns a toolchain's project in a directory, or nil.
func (s *search) find(t *Toolchain, dir string) *project {
	for _, p := range s.projects {
		if p.toolchain == t && p.dir.Path == dir {
			return p
		}
	}
	return nil
}

// hasBetterTests reports whether a toolchain that comes before a fallback has tests in a directory or above it.
func (s *search) hasBetterTests(fallback *Toolchain, dir string) bool {
	return slices.ContainsFunc(s.projects, func(p *project) bool {
		return p.hasTestCommand() && p.contains(dir) && slices.Index(all, p.toolchain) < slices.Index(all, fallback)
	})
}

func (s *search) rootHasTests() bool {
	return slices.ContainsFunc(s.projects, func(p *project) bool { return p.isRoot() && p.hasTestCommand() })
}

func (s *search) noteLeftOut(dir, reason string) {
	s.notes = append(s.notes, leftOutNote(dir, reason))
}

func (s *search) noteMissingTool(p *project) {
	s.noteLeftOut(p.dir.Path, p.missingTool()+" is not on PATH")
}

func (s *search) noteLimit(limit, firstLeftOut string) {
	s.notes = append(s.notes, fmt.Sprintf("Pawl %s, so no gate tests %q or the projects after it: "+
		"declare `setup` and `gates` to choose the projects", limit, firstLeftOut))
}

func leftOutNote(dir, reason string) string {
	reason = text.FirstLine(text.StripControl(reason), 200)
	return fmt.Sprintf("a project in %q is left out, so no gate tests it: %s", path.Clean(dir), reason)
}
