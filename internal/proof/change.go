package proof

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"pawl/internal/git"
	"pawl/internal/mutation"
	"pawl/internal/run"
	"pawl/internal/toolchain"
	"pawl/internal/verify"
)

// maxFiles limits the files of source, and the files of tests, that are read.
const maxFiles = 200

// change is a commit's change, divided into source and tests.
type change struct {
	// withoutSource has the entries that take the change to the source out of the commit, and leave its tests.
	withoutSource git.Tree
	// sources are the changed source files that the commit has.
	sources []changedFile
	// testPaths are the changed tests, fixtures and settings, including source files whose own tests have changed.
	testPaths []string
	// tests are those of testPaths that the commit has and that are code.
	tests []changedFile
	// hasTestsInNewSource is true if some tests are in a new source file, and so do not exist without the change.
	hasTestsInNewSource bool
	// newFiles are the source files that the base does not have.
	newFiles []string
	notes    []string
}

// changedFile is a text file before and after the change.
type changedFile struct {
	// old is nil for a new file.
	old, now *mutation.Source
	hunks    []git.Hunk
}

func (c change) hasSource() bool { return len(c.withoutSource) > 0 }

// changeReader divides a change.
type changeReader struct {
	change
	store         *git.Store
	before, after git.Tree
	hunks         map[string]git.FileHunks
	// unread counts the source files beyond maxFiles.
	unread int
}

func readChange(ctx context.Context, v verify.Verifier, commit run.Commit) (c change, err error) {
	r := changeReader{change: change{withoutSource: git.Tree{}}, store: v.Store}
	diff := v.Store.Compare(v.Base, commit)
	files, err := diff.Files(ctx)
	if err != nil {
		return c, err
	}
	if r.before, err = v.Store.Tree(ctx, v.Base); err != nil {
		return c, err
	}
	if r.after, err = v.Store.Tree(ctx, commit); err != nil {
		return c, err
	}
	isTest := mutation.TestFiles(v)
	var sources, buildFiles []string
	for _, file := range files {
		switch {
		case isTest(file):
			r.testPaths = append(r.testPaths, file)
		case isBuildFile(file):
			buildFiles = append(buildFiles, file)
		case isDocument(file) && (path.Ext(file) != "" || !r.after[file].IsExecutable()):
		case strings.HasPrefix(file, "build/"):
			sources = append(sources, file) // The audit leaves this directory out, but it may be a package.
		case mutation.IsThirdParty(file), mutation.IsAuxiliary(file, v.Gates):
		case r.isTestModule(ctx, file):
			r.testPaths = append(r.testPaths, file)
		default:
			sources = append(sources, file)
		}
	}
	if sources == nil {
		return r.change, nil
	}
	if r.hunks, err = diff.Hunks(ctx); err != nil {
		return c, err
	}
	for _, file := range r.testPaths {
		if err := r.addTest(ctx, file); err != nil {
			return c, err
		}
	}
	for _, file := range sources {
		if err := r.addSource(ctx, file); err != nil {
			return c, err
		}
	}
	if r.unread > 0 {
		r.notes = append(r.notes, fmt.Sprintf("Faults were sought in only the first %d files of source.", maxFiles))
	}
	if buildFiles != nil {
		err = r.keepListedFiles(ctx)
	}
	return r.change, err
}

// isTestModule reports whether a file is compiled only for tests, although its name does not say so.
func (r *changeReader) isTestModule(ctx context.Context, file string) bool {
	tree := r.after
	if !tree[file].IsFile() {
		tree = r.before
	}
	return toolchain.IsTestModule(file, func(file string) string {
		if !tree[file].IsFile() {
			return ""
		}
		content, _ := r.store.Read(ctx, tree[file]) // A file that cannot be read stays source.
		return string(content)
	})
}

// keepListedFiles empties the new files that the change's build files may list, instead of removing them. The build
// would otherwise fail before any test has run.
func (r *changeReader) keepListedFiles(ctx context.Context) (err error) {
	for _, file := range r.newFiles {
		if t := toolchain.ForSource(file); t != nil && t.Source.IsListedInBuild {
			if r.withoutSource[file], err = r.store.Write(ctx, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *changeReader) addTest(ctx context.Context, name string) error {
	if toolchain.ForSource(name) == nil || len(r.tests) == maxFiles {
		return nil
	}
	file, err := r.read(ctx, name)
	if file.now != nil {
		r.tests = append(r.tests, file)
	}
	return err
}

func (r *changeReader) addSource(ctx context.Context, name string) error {
	r.withoutSource[name] = r.before[name]
	if _, existed := r.before[name]; !existed {
		r.newFiles = append(r.newFiles, name)
	}
	if len(r.sources) == maxFiles {
		r.unread++
		return nil
	}
	file, err := r.read(ctx, name)
	if err != nil || file.now == nil {
		return err
	}
	isInPlace := file.old != nil && file.old.Path == name
	testsChanged := inlineTests(file.now) != inlineTests(file.old)
	if testsChanged {
		r.testPaths, r.tests = append(r.testPaths, name), append(r.tests, file)
	}
	if isInPlace && r.before[name].Mode == r.after[name].Mode && hasSameCode(file.old, file.now) {
		delete(r.withoutSource, name) // Only comments and tests have changed.
		return nil
	}
	r.sources = append(r.sources, file)
	switch {
	case !testsChanged:
	case isInPlace:
		entry, err := r.store.Write(ctx, []byte(withoutInlineTests(file.old)+"\n"+inlineTests(file.now)))
		entry.Mode = r.before[name].Mode
		r.withoutSource[name] = entry
		return err
	default:
		r.hasTestsInNewSource = true
	}
	return nil
}

// read returns both versions of a file. The result is empty unless the commit has the file with changed text.
func (r *changeReader) read(ctx context.Context, name string) (file changedFile, err error) {
	changed, ok := r.hunks[name]
	if !ok || !r.after[name].IsFile() {
		return file, nil
	}
	parse := func(name string, entry git.Entry) (*mutation.Source, error) {
		content, err := r.store.Read(ctx, entry)
		if err != nil || len(content) > mutation.MaxSourceBytes {
			return nil, err
		}
		return mutation.Parse(name, string(content)), nil
	}
	file.hunks = changed.Hunks
	if r.before[changed.From].IsFile() {
		if file.old, err = parse(changed.From, r.before[changed.From]); err != nil {
			return file, err
		}
	}
	file.now, err = parse(name, r.after[name])
	return file, err
}

// hasSameCode reports whether two versions of a file differ only in their comments, their tests and blank space.
func hasSameCode(a, b *mutation.Source) bool {
	return slices.Equal(codeLines(a), codeLines(b)) && slices.Equal(a.LongStrings, b.LongStrings)
}

// codeLines returns the lines of a file without its comments and tests, and without those that are then blank.
func codeLines(s *mutation.Source) (lines []string) {
	if !s.HasOutline {
		return []string{s.Text}
	}
	for line := range strings.Lines(s.Code) {
		if line = strings.TrimRight(line, " \t\n"); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// inlineTests returns the tests that a source file holds. The file may be nil.
func inlineTests(s *mutation.Source) string {
	if s == nil {
		return ""
	}
	var tests strings.Builder
	for _, span := range s.Tests {
		tests.WriteString(s.Text[span.Start:span.End] + "\n\n")
	}
	return tests.String()
}

func withoutInlineTests(s *mutation.Source) string {
	text := s.Text
	for _, span := range slices.Backward(s.Tests) {
		text = text[:span.Start] + text[span.End:]
	}
	return text
}
