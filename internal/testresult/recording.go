package testresult

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/run"
)

// Config says which gate to record, and where.
type Config struct {
	Gate run.Gate
	// Tree is the absolute path of the checkout, which is the same inside and outside the sandbox.
	Tree string
	// Scratch is the absolute path of a directory that [Begin] empties or creates. The gate must be able to write to
	// it under the same path, and must be unable to replace the directory's parent.
	Scratch string
	// Tolerate makes each runner run all of its tests, and exit 0 if nothing but single tests failed. The rest of the
	// gate then still runs, and the gate's exit code speaks for everything else.
	Tolerate bool
}

// Recording collects the results of one run of a gate.
type Recording struct {
	config Config
	// scratch identifies the directory that Begin made, because the gate could put a link in its place.
	scratch fs.FileInfo
	// stale has the files that matched the gate's glob before the gate ran.
	stale   map[string]fs.FileInfo
	console console
}

// runsDir is the directory, in the scratch directory, in which each invocation of a runner makes its own. That
// directory's name starts with the name of a [runner] and a dot.
const runsDir = "runs"

// Begin prepares to record a gate.
func Begin(config Config) (*Recording, error) {
	r := &Recording{config: config}
	err := disk.ResetDirs(config.Scratch, filepath.Join(config.Scratch, runsDir))
	if err == nil {
		err = installHooks(config)
	}
	if err == nil {
		r.scratch, err = os.Lstat(config.Scratch)
	}
	if err == nil && config.Gate.Results != "" {
		r.stale, err = matchResults(config.Tree, config.Gate.Results)
	}
	if err != nil {
		return nil, fmt.Errorf("prepare to read test results: %w", err)
	}
	return r, nil
}

// Prelude returns the shell lines that go before the gate's command. They end in a newline.
func (r *Recording) Prelude() string {
	lines := []string{"unset " + nestedVariable}
	for _, runner := range runners {
		for _, program := range runner.programs {
			// A program that is missing must stay missing.
			lines = append(lines, fmt.Sprintf(`if command -v %s >/dev/null 2>&1; then export PATH=%s:"$PATH"; fi`,
				program, quote(r.config.wrapperDir(program))))
		}
		if runner.prelude != nil {
			lines = append(lines, runner.prelude(r.config))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// Output returns the writer for the gate's combined output. It copies everything to w, unless w is nil. The output
// is the only trace of a runner that is started by its absolute path, as CMake's and Meson's test targets do.
func (r *Recording) Output(w io.Writer) io.Writer {
	if w == nil {
		return &r.console
	}
	return io.MultiWriter(&r.console, w)
}

// Finish reads the results, once the gate has ended. It returns nil if no known runner has reported anything, and an
// [*UnreadableError] if there are results that cannot be read.
func (r *Recording) Finish() (*Report, error) {
	tree, err := openDir(r.config.Tree)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	reader := newReader(r.config, tree)
	reader.began = r.scratch.ModTime()
	invocations, err := r.readRuns(reader)
	if err != nil {
		return nil, err
	}
	for _, runner := range runners {
		if runner.find == nil {
			continue
		}
		isOther := func(in *invocation) bool { return in.runner != runner.name }
		found, err := runner.find(reader, &r.console, slices.DeleteFunc(slices.Clone(invocations), isOther))
		if err != nil {
			return nil, unreadable("the output of "+runner.title, err)
		}
		invocations = append(invocations, found...)
	}
	invocations = slices.DeleteFunc(invocations, func(in *invocation) bool { return in.empty })
	if r.config.Gate.Results != "" {
		files, err := reader.readResults(r.stale)
		if err != nil {
			return nil, err
		}
		invocations = preferResults(files, invocations)
	}
	if len(invocations) == 0 {
		return nil, nil
	}
	return merge(invocations, r.config.Tolerate), nil
}

// readRuns reads what the hooks have left in the scratch directory.
func (r *Recording) readRuns(reader *reader) ([]*invocation, error) {
	const what = "Pawl's directory for test results"
	scratch, err := openDir(r.config.Scratch)
	if err != nil {
		return nil, &UnreadableError{what, errors.New("the gate has removed the directory")}
	}
	defer scratch.Close()
	if info, err := scratch.Stat("."); err != nil || !os.SameFile(info, r.scratch) {
		return nil, &UnreadableError{what, errors.New("the gate has replaced the directory")}
	}
	entries, err := readDir(scratch, runsDir)
	if err != nil {
		return nil, &UnreadableError{what, err}
	}
	var invocations []*invocation
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry.Name(), ".")
		i := slices.IndexFunc(runners, func(r runner) bool { return r.name == name })
		if i < 0 {
			continue
		}
		in := reader.newInvocation()
		in.runner = name
		if err := runners[i].read(runDir{reader, scratch, path.Join(runsDir, entry.Name())}, in); err != nil {
			return nil, unreadable("the output of "+runners[i].title, err)
		}
		invocations = append(invocations, in)
	}
	return invocations, nil
}

// unreadable returns err as an [*UnreadableError], which names file unless err already names one.
func unreadable(file string, err error) error {
	if _, ok := errors.AsType[*UnreadableError](err); ok {
		return err
	}
	return &UnreadableError{file, err}
}
