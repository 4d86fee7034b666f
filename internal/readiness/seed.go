package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/format"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/glob"
	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

const maxSource = 512 << 10

var testScript = regexp.MustCompile(`(?i)test|check|spec|lint|verify|gate|\bci\b`)

// seeding is the part of a measurement that seeds faults.
type seeding struct {
	tree   git.Tree
	trials []trial
	whole  bool
	// shortcuts holds whether each narrowed command passes on the clean commit.
	shortcuts map[string]bool
}

// trial is a fault that compiled, and the gate that noticed it, if one did.
type trial struct {
	Fault
	by *timed
}

// detection gives no credit to a gate that has turned out flaky.
func (m *measurement) detection() Detection {
	d := Detection{Whole: m.whole, Seed: m.Seed, Survived: []Fault{}}
	for _, t := range m.trials {
		if t.by == nil || t.by.flaky() {
			d.Survived = append(d.Survived, t.Fault)
		}
	}
	slices.SortFunc(d.Survived, byPlace)
	d.Rate = stats.NewRate(len(m.trials)-len(d.Survived), len(m.trials))
	return d
}

func (m *measurement) seed(ctx context.Context) (err error) {
	steady := slices.DeleteFunc(slices.Clone(m.gates), (*timed).flaky)
	slices.SortStableFunc(steady, func(a, b *timed) int { return cmp.Compare(a.longest, b.longest) })
	if m.tree, err = m.Store.Tree(ctx, m.Base); err != nil || len(steady) == 0 {
		return err
	}
	// A gate may name source, as a linter does.
	named, usual := m.TestFiles(), verify.Verifier{Tests: m.Tests}.TestFiles()
	isTest := func(file string) bool { return usual(file) || named(file) && testScript.MatchString(file) }
	files := slices.DeleteFunc(m.tree.Paths(), func(file string) bool {
		return !m.tree[file].IsFile() || isTest(file) || len(m.Paths) > 0 && !glob.Match(m.Paths, file)
	})
	faults, whole := chooseFaults(files, func(file string) (string, bool) {
		data, err := disk.ReadFile(os.OpenFile, filepath.Join(m.Workspace.Dir, file), maxSource)
		return string(data), err == nil && utf8.Valid(data)
	}, m.Seed, len(m.Paths) > 0)
	m.shortcuts = map[string]bool{}
	for i, fault := range faults {
		m.score()
		if len(m.trials) == maxFaults || m.shown() {
			return nil
		}
		d := m.detection()
		m.Progress(fmt.Sprintf("%d of %d faults noticed; now %s:%d", d.Hits, d.N, fault.File, fault.Line), max(m.spent(), float64(i)/float64(len(faults)), float64(d.N)/maxFaults))
		if err := m.try(ctx, fault, steady); err != nil {
			return err
		}
	}
	m.whole = whole && (len(m.trials) > 0 || len(faults) == 0)
	return nil
}

// shown reports whether an audit that need only show a level has done so.
func (m *measurement) shown() bool {
	return m.Until != "" && m.audit.Detection.Hits > 0 && m.audit.Score >= scoreForL2
}

// try seeds one fault. One that does not compile is no trial.
func (m *measurement) try(ctx context.Context, fault Fault, steady []*timed) error {
	commands, err := m.commands(ctx, fault.File, steady)
	if err != nil {
		return err
	}
	commit, err := m.commit(ctx, fault)
	if err == nil {
		err = m.Workspace.Prepare(ctx, commit)
	}
	if _, unbuilt := errors.AsType[*workspace.SetupError](err); unbuilt {
		return nil
	} else if err != nil {
		return err
	}
	if check := compileCheck(fault); check != "" {
		if result, err := m.Once(ctx, run.Gate{Run: check, Timeout: run.DefaultGateTimeout}); !result.Passed {
			return err
		}
	}
	t := trial{Fault: fault}
	for _, c := range commands {
		if noticed, err := m.notices(ctx, c); err != nil {
			return err
		} else if noticed {
			t.by = c.gate
			break
		}
	}
	m.trials = append(m.trials, t)
	return nil
}

// notices runs a command on the fault that is in place. Where one fault decides a level, it must fail each time, and is flaky if it does not.
func (m *measurement) notices(ctx context.Context, c command) (bool, error) {
	runs := 1
	if m.Until != "" {
		runs = minRuns
	}
	for n := range runs {
		// A fault can make a loop endless, which the gate's own timeout would notice too, only later.
		result, err := m.Once(ctx, run.Gate{Run: c.script, Timeout: min(c.gate.Timeout, 3*c.gate.longest+5*time.Second)})
		if result.Passed || err != nil {
			c.gate.failures += n
			return false, err
		}
	}
	return true, nil
}

func (m *measurement) commit(ctx context.Context, fault Fault) (run.Commit, error) {
	source, err := m.Store.Read(ctx, m.tree[fault.File])
	if err != nil || len(source) < fault.end {
		return "", cmp.Or(err, fmt.Errorf("%s is not as it was committed", fault.File))
	}
	faulty := []byte(fault.apply(string(source)))
	// Go's spacing goes by its operators, and a gate that checks the format would notice that alone.
	if formatted, err := format.Source(faulty); err == nil && path.Ext(fault.File) == ".go" {
		faulty = formatted
	}
	entry, err := m.Store.Write(ctx, faulty)
	if err != nil {
		return "", err
	}
	entry.Mode = m.tree[fault.File].Mode
	return m.Store.Amend(ctx, m.Base, git.Tree{fault.File: entry}, "A seeded fault")
}

var plainPath = regexp.MustCompile(`^[\w./@+-]+$`)

// compileCheck returns the command that tells whether a fault compiles, for the languages in which a swap can break the types.
func compileCheck(f Fault) string {
	enter := "cd './" + strings.ReplaceAll(path.Dir(f.File), "'", `'\''`) + "' && "
	switch ext := path.Ext(f.File); {
	case f.Was == "":
		return ""
	case ext == ".go":
		return enter + "go build -o /dev/null ."
	case ext == ".rs":
		return enter + "cargo check --quiet"
	default:
		return ""
	}
}

// command is a gate, or the part of it that runs the tests nearest to a file.
type command struct {
	gate   *timed
	script string
}

// commands returns the nearest tests, and then the whole gates. A narrowed command is used only if it passes on the clean commit.
func (m *measurement) commands(ctx context.Context, file string, steady []*timed) (commands []command, err error) {
	for _, g := range steady {
		script := m.narrow(g.Run, file)
		if _, tried := m.shortcuts[script]; script != "" && !tried {
			err := m.Workspace.Prepare(ctx, m.Base)
			if err != nil {
				return nil, err
			}
			result, err := m.Once(ctx, run.Gate{Run: script, Timeout: g.Timeout})
			if err != nil {
				return nil, err
			}
			m.shortcuts[script] = result.Passed
		}
		if m.shortcuts[script] {
			commands = append(commands, command{g, script})
		}
	}
	for _, g := range steady {
		commands = append(commands, command{g, g.Run})
	}
	return commands, nil
}

var (
	goTest = regexp.MustCompile(`^go test( -[\w=.]+)* \./\.\.\.$`)
	pytest = regexp.MustCompile(`^(python3? -m )?pytest( -[\w=.]+)*$`)
)

// narrow returns the part of a gate that tests a file, for the gates of which that can be told.
func (m *measurement) narrow(gate, file string) string {
	switch dir, name := path.Split(file); {
	case !plainPath.MatchString(file):
	case goTest.MatchString(gate) && path.Ext(name) == ".go" && dir != "":
		return strings.TrimSuffix(gate, "...") + dir
	case pytest.MatchString(gate) && path.Ext(name) == ".py":
		for _, test := range m.tree.Paths() {
			if path.Base(test) == "test_"+strings.TrimLeft(name, "_") && plainPath.MatchString(test) {
				return gate + " -x ./" + test
			}
		}
	}
	return ""
}
