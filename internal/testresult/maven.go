package testresult

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/disk"
)

// maven reads the JUnit XML that Surefire and Failsafe write to each module's build directory. No option moves those
// files, so they are searched for, but only if there is a sign that Maven has run.
var maven = runner{
	name:     "maven",
	title:    "Maven",
	programs: []string{"mvn"},
	prelude:  mavenPrelude,
	read: func(_ runDir, in *invocation) error {
		in.empty = true
		return nil
	},
	find: findMaven,
}

// mavenPrelude uses MAVEN_OPTS, because ./mvnw is not found through PATH.
func mavenPrelude(config Config) string {
	if !config.Tolerate {
		return "unset PAWL_MAVEN_OPTS"
	}
	return "export PAWL_MAVEN_OPTS=' -Dmaven.test.failure.ignore=true" +
		" -Dsurefire.skipAfterFailureCount=0 -Dfailsafe.skipAfterFailureCount=0'\n" +
		`export MAVEN_OPTS="${MAVEN_OPTS-}$PAWL_MAVEN_OPTS"`
}

// mavenSummary matches the last line of a run of Surefire or Failsafe. The line for one class goes on with its time.
var mavenSummary = lazyRegexp(`Tests run: \d+, Failures: (\d+), Errors: (\d+), Skipped: \d+(, Flakes: \d+)?$`)

// mavenConsole collects what the result files do not say from a gate's output.
type mavenConsole struct {
	// ran is true if the output is Maven's.
	ran bool
	// crashed is true if a test process has ended early, and notBuilt if the code does not compile.
	crashed, notBuilt bool
	// stopped is true if failed tests have ended the build.
	stopped bool
	// failures is the number of failed tests in Maven's summaries.
	failures int
}

func (c *mavenConsole) see(line string) {
	if strings.Contains(line, "Tests run: ") {
		if match := mavenSummary().FindStringSubmatch(line); match != nil {
			failures, _ := strconv.Atoi(match[1])
			errors, _ := strconv.Atoi(match[2])
			c.ran, c.failures = true, c.failures+failures+errors
		}
	}
	c.ran = c.ran || strings.HasSuffix(line, "[INFO] Scanning for projects...")
	if _, message, isError := strings.Cut(line, "[ERROR] "); isError {
		goalFailed := strings.HasPrefix(message, "Failed to execute goal ")
		c.ran = c.ran || goalFailed
		c.crashed = c.crashed || strings.Contains(message, "The forked VM terminated without properly saying goodbye") ||
			strings.Contains(message, "There was a timeout") && strings.Contains(message, "in the fork")
		c.notBuilt = c.notBuilt || goalFailed && strings.Contains(message, "Compilation failure")
		c.stopped = c.stopped || goalFailed && strings.Contains(message, "There are test failures")
	}
}

func findMaven(r *reader, c *console, recorded []*invocation) ([]*invocation, error) {
	exists := func(name string) bool {
		_, err := r.tree.Lstat(name)
		return err == nil
	}
	if len(recorded) == 0 && !c.maven.ran && !strings.Contains(r.config.Gate.Run, "mvn") &&
		!exists("mvnw") && !exists(path.Join(r.config.Gate.Dir, "mvnw")) {
		return nil, nil
	}
	search := mavenSearch{reader: r}
	if err := search.walk(".", 0); err != nil {
		return nil, err
	}
	// Where only Maven's output has results, the exit code decides, unless Maven was told to hide failures from it.
	if len(search.found) == 0 && !c.maven.crashed && (c.maven.failures == 0 || !r.config.Tolerate) {
		return nil, nil
	}
	in := r.newInvocation()
	in.tolerant = true
	// A setting in a POM wins over the properties that make Maven go on.
	if r.config.Tolerate && (c.maven.stopped || search.failures > 0 && search.failsFast) {
		in.problemf(Incomplete, "Maven stops at a failed test, and may not have reached the others: "+
			"take testFailureIgnore and skipAfterFailureCount out of the plugin's configuration")
	}
	if c.maven.crashed {
		in.problemf(Incomplete, "A test process of Maven ended before its last test")
	}
	if c.maven.notBuilt {
		in.problemf(NotLoaded, "A Maven module does not compile")
	}
	if c.maven.failures > search.failures {
		in.problemf(Other, "Maven counts more failed tests than the files in its report directories show")
	}
	return append(search.found, in), nil
}

var mavenFailFast = lazyRegexp(`<skipAfterFailureCount>\s*[1-9]`)

// mavenSearch finds and reads the result files of Maven's modules.
type mavenSearch struct {
	*reader
	found    []*invocation
	failures int
	// failsFast is true if a POM has Surefire skip the tests that follow a failure.
	failsFast bool
}

func (s *mavenSearch) walk(dir string, depth int) error {
	entries, _ := readDir(s.tree, dir) // Maven cannot have written to a directory that cannot be read.
	isModule := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "pom.xml" })
	if isModule && s.config.Tolerate {
		pom, _ := disk.ReadFile(s.tree.OpenFile, path.Join(dir, "pom.xml"), maxLineSize) // Maven reports a bad POM.
		s.failsFast = s.failsFast || mavenFailFast().Match(pom)
	}
	for _, entry := range entries {
		child := path.Join(dir, entry.Name())
		isSource := path.Base(dir) == "src" && slices.Contains([]string{"main", "test", "it"}, entry.Name())
		if !entry.IsDir() || isForeign(entry.Name()) || isSource || depth == maxDepth {
			continue
		}
		if isModule {
			for _, reports := range []string{"surefire-reports", "failsafe-reports"} {
				if err := s.readReports(dir, path.Join(child, reports)); err != nil {
					return err
				}
			}
		}
		// The projects in a build directory are those that tests have built.
		if !isModule || entry.Name() != "target" {
			if err := s.walk(child, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *mavenSearch) readReports(module, dir string) error {
	prefix := ""
	if module != "." {
		prefix = module + ": "
	}
	entries, _ := readDir(s.tree, dir) // Most directories have no reports.
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if isReport, _ := path.Match("TEST-*.xml", entry.Name()); !isReport || !s.isFresh(name) {
			continue
		}
		in := s.newInvocation()
		in.tolerant = true
		add := func(test junitCase) {
			if test.status == Failed {
				s.failures++
			}
			if test.name != "" && test.name != test.group {
				result := test.test()
				result.Name = prefix + result.Name
				in.add(result)
			} else if test.status == Failed {
				in.problemf(Other, "%s failed outside its tests: %s", prefix+test.group, test.message)
			}
		}
		if err := s.read(s.tree, name, func(input io.Reader) error { return parseJUnit(input, in, add) }); err != nil {
			return unreadable(name, err)
		}
		s.found = append(s.found, in)
	}
	return nil
}
