package testresult

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pawl/internal/glob"
)

// searchFS is a checkout as a glob sees it. Wildcards do not enter the directories of git and of dependencies, which
// are large and hold other projects' results.
type searchFS struct {
	fs.StatFS
	root *os.Root
}

func (s searchFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := readDir(s.root, name)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return isForeign(entry.Name()) }), err
}

func isForeign(name string) bool { return name == ".git" || name == "node_modules" || name == ".venv" }

// matchResults returns the files that a gate's glob matches. A directory stands for the XML files under it.
func matchResults(tree, pattern string) (map[string]fs.FileInfo, error) {
	pattern, err := glob.Parse(pattern)
	if err != nil {
		return nil, err
	}
	root, err := openDir(tree)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	files := map[string]fs.FileInfo{}
	visit := func(name string, _ fs.DirEntry) error {
		info, err := root.Stat(name)
		if err != nil {
			// The link leads out of the checkout or nowhere, which reading it reports.
			info, err = root.Lstat(name)
		}
		if err == nil && !info.IsDir() {
			files[name] = info
		}
		return nil
	}
	patterns := []string{pattern}
	if !strings.HasSuffix(pattern, ".xml") {
		patterns = append(patterns, pattern+"/**/*.xml")
	}
	for _, pattern := range patterns {
		search := searchFS{root.FS().(fs.StatFS), root}
		if err := doublestar.GlobWalk(search, pattern, visit, doublestar.WithNoFollow()); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// resultFile is a JUnit XML file that a gate's glob matches.
type resultFile struct {
	*invocation
	// failed has the own name, without the class, of each test that failed.
	failed []string
}

// readResults reads the files that the gate has written and that its glob matches.
func (r *reader) readResults(stale map[string]fs.FileInfo) ([]resultFile, error) {
	matches, err := matchResults(r.config.Tree, r.config.Gate.Results)
	if err != nil {
		return nil, err
	}
	var files []resultFile
	var otherFormat error
	for _, name := range slices.Sorted(maps.Keys(matches)) {
		if before, ok := stale[name]; ok && unchanged(before, matches[name]) {
			continue
		}
		file := resultFile{invocation: r.newInvocation()}
		err := r.read(r.tree, name, func(input io.Reader) error {
			return parseJUnit(input, file.invocation, func(test junitCase) {
				file.add(test.test())
				if test.status == Failed {
					file.failed = append(file.failed, test.name)
				}
			})
		})
		switch {
		case errors.Is(err, errNotJUnit):
			otherFormat = unreadable(name, err)
		case err != nil:
			return nil, unreadable(name, err)
		default:
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return nil, otherFormat
	}
	return files, nil
}

func unchanged(before, after fs.FileInfo) bool {
	return os.SameFile(before, after) && before.ModTime().Equal(after.ModTime()) && before.Size() == after.Size()
}

// preferResults combines a gate's result files with what its runners have reported. Both usually describe the same
// tests under different names, so the files give the tests. The runners add their problems, and each failed test that
// the files do not show, because a tolerant runner's exit code does not show it either.
func preferResults(files []resultFile, runs []*invocation) []*invocation {
	if len(files) == 0 {
		return runs
	}
	unclaimed := map[string]int{}
	for _, file := range files {
		for _, name := range file.failed {
			unclaimed[lastWord(name)]++
		}
	}
	for _, run := range runs {
		run.tests = slices.DeleteFunc(run.tests, func(test Test) bool {
			if test.Status != Failed {
				return true
			}
			word := lastWord(test.Name)
			unclaimed[word]--
			return unclaimed[word] >= 0
		})
	}
	// A failure that no runner has reported comes from an unknown program, which may have stopped at it.
	tolerant := len(runs) > 0 && !slices.ContainsFunc(slices.Collect(maps.Values(unclaimed)),
		func(n int) bool { return n > 0 })
	for _, file := range files {
		file.tolerant = tolerant
		runs = append(runs, file.invocation)
	}
	return runs
}

// lastWord returns the end of a test's name, on which all ways to name the test agree.
func lastWord(name string) string { return name[strings.LastIndexAny(name, " .:/")+1:] }
