package testresult

import (
	"testing"

	"pawl/internal/testenv"
)

func TestGradle(t *testing.T) {
	testenv.Integration(t)
	const build = `plugins { id 'java' }
repositories { mavenCentral() }
dependencies { testImplementation 'junit:junit:4.13.2' }
test { failFast = true }
`
	p := newProject(t, map[string]string{
		"settings.gradle":   "include 'core', 'web'\n",
		"gradle.properties": "org.gradle.caching=true\norg.gradle.jvmargs=-XX:TieredStopAtLevel=1\n",
		"core/build.gradle": build, "core/src/test/java/CalcTest.java": javaTests,
		"web/build.gradle": build, "web/src/test/java/CalcTest.java": passingJavaTest,
	}, "gradle")
	const gradle = "gradle --no-daemon --configuration-cache "
	p.tolerate(gradle+"test").wantTests(javaStatuses).wantTolerated().
		wantOutput("core: CalcTest.fails", "expected:<1> but was:<2>", "CalcTest.java:5", "checking").
		wantFailure("core: CalcTest.fails", Assertion, "java.lang.AssertionError: expected:<1> but was:<2>")
	// The tasks are up to date and their configuration is cached, but they must run, and fail.
	p.run(gradle+"--continue test").wantCode(1).wantProblems().wantOutput("core: CalcTest.fails", "expected")
	p.run(gradle + "web:test").wantCode(0).wantTests(statuses{"web: CalcTest.adds": Passed})
	p.tolerate("EXIT=1 " + gradle + "core:test").wantProblems("ended before its last test")
}
