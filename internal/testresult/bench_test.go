package testresult

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

const testsPerFile = 500

// trivialSuite describes a suite whose tests do nothing.
type trivialSuite struct {
	name    string
	project func(testing.TB, map[string]string) *project
	gate    run.Gate
	// compiles is true if the runner keeps what it has compiled. That time is then left out.
	compiles bool
	// file is the format of a file's name, and test that of a test. Each takes a number. head starts each file.
	file, head, test string
}

var trivialSuites = []trivialSuite{
	{
		name: "go", project: goProject, gate: run.Gate{Run: "go test -count=1 ./..."}, compiles: true,
		file: "f%d_test.go", head: "package p\nimport \"testing\"\n", test: "func Test%d(*testing.T) {}\n",
	},
	{
		name: "unittest", project: pytestProject, gate: run.Gate{Run: "python -m unittest"},
		file: "test_%d.py", head: "import unittest\nclass A(unittest.TestCase):\n", test: "  def test_%d(self): pass\n",
	},
	{
		name: "junit", project: pytestProject, gate: run.Gate{Run: "pytest -q --junitxml=out.xml", Results: "out.xml"},
		file: "test_%d.py", test: "def test_%d(): pass\n",
	},
	{
		name: "node", project: npmProject, gate: run.Gate{Run: "node --test --test-reporter=dot"},
		file: "f%d.test.js", head: "const test = require('node:test');\n", test: "test('%d', () => {});\n",
	},
}

func (s trivialSuite) files(tests int) map[string]string {
	files := map[string]string{}
	for first := 0; first < tests; first += testsPerFile {
		var content strings.Builder
		for i := range testsPerFile {
			fmt.Fprintf(&content, s.test, first+i)
		}
		files[fmt.Sprintf(s.file, first)] = s.head + content.String()
	}
	return files
}

// BenchmarkRead compares reading the results of a trivial suite with running that suite.
//
//   - read/run is the time of [Recording.Finish] over that of the suite without a recording.
//   - recorded/run is the time of the suite with a recording over that without one.
//   - B/test is what reading allocates for each test. It is the same for both sizes if memory grows linearly.
func BenchmarkRead(b *testing.B) {
	for _, suite := range trivialSuites {
		for _, tests := range []int{5_000, 50_000} {
			b.Run(fmt.Sprintf("%s/%d", suite.name, tests), func(b *testing.B) { benchmarkRead(b, suite, tests) })
		}
	}
}

func benchmarkRead(b *testing.B, suite trivialSuite, tests int) {
	p := suite.project(b, suite.files(tests))
	if suite.compiles {
		p.plain(suite.gate.Run).wantCode(0)
	}
	var plain, recorded, read time.Duration
	var allocated uint64
	for b.Loop() {
		var recording *Recording
		recorded += timed(func() { recording, _ = p.start(suite.gate, false) })

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		read += timed(func() {
			report, err := recording.Finish()
			testenv.Must(b, err)
			if report == nil || len(report.Tests) != tests {
				b.Fatalf("the report does not have %d tests", tests)
			}
		})
		runtime.ReadMemStats(&after)
		allocated += after.TotalAlloc - before.TotalAlloc

		plain += timed(func() { p.plain(suite.gate.Run).wantCode(0) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(testenv.Millis(plain)/float64(b.N), "run-ms")
	b.ReportMetric(testenv.Millis(read)/float64(b.N), "read-ms")
	b.ReportMetric(read.Seconds()/plain.Seconds(), "read/run")
	b.ReportMetric(recorded.Seconds()/plain.Seconds(), "recorded/run")
	b.ReportMetric(float64(allocated)/float64(b.N*tests), "B/test")
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}
