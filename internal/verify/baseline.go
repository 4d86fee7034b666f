package verify

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"pawl/internal/run"
	"pawl/internal/testresult"
	"pawl/internal/text"
)

// baseline is what a gate's runs on the base have shown, test by test. The lists are sorted.
// The zero baseline is that of a gate whose tests are not known one by one.
type baseline struct {
	// Result is the gate's result on the base, without its output.
	Result run.GateResult
	// Known is true if the gate's results could be read.
	Known bool
	// Ran lists the tests that passed or failed each time.
	Ran []string
	// Failed lists the tests that failed at least once.
	Failed []string
	// Flaky lists the tests that both failed and passed.
	Flaky []string
	// EarlyExits lists the test programs that exited 0 before their end. They may go on doing that.
	EarlyExits []string
	// Tolerated is true if the Failed tests may go on failing.
	Tolerated bool
	// ExitCode is that of the last run.
	ExitCode int
	// NamesConfirmed is true once an uncached run has shown which names in Ran are the same each time.
	NamesConfirmed bool
}

// newBaseline combines one or more runs of a gate on the base.
func newBaseline(executions ...execution) baseline {
	b := baseline{ExitCode: executions[len(executions)-1].exit.Code}
	var passed []string
	for _, e := range executions {
		if !e.isReadable() {
			continue
		}
		if ran := e.ran(); b.Known {
			b.Ran = intersect(b.Ran, ran)
		} else {
			b.Ran = ran
		}
		b.Known = true
		b.Failed = union(b.Failed, e.named(testresult.Failed))
		b.EarlyExits = union(b.EarlyExits, e.report.EarlyExits)
		passed = union(passed, e.named(testresult.Passed))
	}
	b.Flaky = intersect(b.Failed, passed)
	return b
}

// allowed returns the tests whose failure does not make the gate red.
func (b baseline) allowed() []string {
	if b.Tolerated {
		return b.Failed
	}
	return nil
}

// maxBaselineAge is how long the file of a baseline is kept.
const maxBaselineAge = 7 * 24 * time.Hour

// Baselines keeps the results of a run's gates on its base, and on each change that passes them, test by test. A large
// suite has too many tests for the ledger, so they are kept in files. Those files are only a cache: if one is missing,
// its gate runs again.
type Baselines struct {
	// Commit is the run's base.
	Commit run.Commit
	// Gates are the run's own gates. No other gate has a baseline.
	Gates []run.Gate
	// Dir holds the files. No sandbox may have access to it.
	Dir string
	// Digest covers the files of the base, and everything else that decides what a gate does.
	Digest string
}

func (s Baselines) has(gate run.Gate) bool { return slices.Contains(s.Gates, gate) }

func (s Baselines) file(gate run.Gate, allowRed bool) string {
	mode := "strict"
	if allowRed {
		mode = "allow-red"
	}
	return filepath.Join(s.Dir, text.Digest(s.Digest, gate.Name, gate.Command(), gate.Results, mode)+".json")
}

func (s Baselines) observationFile(commit run.Commit, gate run.Gate) string {
	return filepath.Join(s.Dir, text.Digest(s.Digest, string(commit), gate.Name, gate.Command(), gate.Results)+".json")
}

// load reports false if the gate's file is missing or damaged.
func (s Baselines) load(gate run.Gate, allowRed bool) (baseline, bool) {
	if !s.has(gate) {
		return baseline{}, false
	}
	return readFile[baseline](s.file(gate, allowRed))
}

func (s Baselines) save(gate run.Gate, allowRed bool, b baseline) error {
	b.Result.Output, b.Result.Log = "", ""
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return s.writeFile(s.file(gate, allowRed), data)
}

func (s Baselines) saveObservation(commit run.Commit, gate run.Gate, o Observation) error {
	if s.Dir == "" {
		return nil
	}
	data, err := json.Marshal(o.withoutOutput())
	if err != nil {
		return err
	}
	return s.writeFile(s.observationFile(commit, gate), data)
}

func readFile[T baseline | Observation](file string) (T, bool) {
	var value, zero T
	data, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(data, &value) != nil {
		return zero, false
	}
	return value, true
}

// writeFile replaces a file in one step, because another run may be reading it.
func (s Baselines) writeFile(file string, data []byte) error {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	s.removeOld()
	draft, err := os.CreateTemp(s.Dir, "draft")
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), file)
}

// removeOld ignores errors, because a file that stays does no harm.
func (s Baselines) removeOld() {
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > maxBaselineAge {
			_ = os.Remove(filepath.Join(s.Dir, entry.Name()))
		}
	}
}
