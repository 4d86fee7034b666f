package testresult

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"pawl/internal/testenv"
)

// javaTests has JUnit 4 tests. With the variable EXIT, the process exits in the first of them.
const javaTests = `import org.junit.*;
@FixMethodOrder(org.junit.runners.MethodSorters.NAME_ASCENDING)
public class CalcTest {
    @Test public void adds() { if (System.getenv("EXIT") != null) System.exit(0); }
    @Test public void fails() { System.out.println("checking"); Assert.assertEquals(1, 2); }
    @Test @Ignore public void later() {}
}
`

const passingJavaTest = "public class CalcTest { @org.junit.Test public void adds() {} }\n"

var javaStatuses = statuses{
	"core: CalcTest.adds": Passed, "core: CalcTest.fails": Failed, "core: CalcTest.later": Skipped,
	"web: CalcTest.adds": Passed,
}

func TestMaven(t *testing.T) {
	testenv.Integration(t)
	const module = `<project><modelVersion>4.0.0</modelVersion><artifactId>%s</artifactId>
<parent><groupId>calc</groupId><artifactId>all</artifactId><version>1</version></parent></project>`
	p := newProject(t, map[string]string{
		"pom.xml": `<project><modelVersion>4.0.0</modelVersion>
<groupId>calc</groupId><artifactId>all</artifactId><version>1</version><packaging>pom</packaging>
<modules><module>core</module><module>web</module></modules>
<properties><maven.compiler.source>8</maven.compiler.source>
<maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
</dependencies>
<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins>
</build></project>`,
		"core/pom.xml": fmt.Sprintf(module, "core"), "core/src/test/java/CalcTest.java": javaTests,
		"web/pom.xml": fmt.Sprintf(module, "web"), "web/src/test/java/CalcTest.java": passingJavaTest,
	}, "mvn")
	repository := filepath.Join(testenv.Root(t), ".cache", "testresult", "maven")
	p.env = append(p.env, "MAVEN_OPTS="+os.Getenv("MAVEN_OPTS")+" -XX:TieredStopAtLevel=1 -Dmaven.repo.local="+repository)
	p.tolerate("mvn -B -q test").wantTests(javaStatuses).wantTolerated().
		wantOutput("core: CalcTest.fails", "expected:<1> but was:<2>", "checking").
		wantFailure("core: CalcTest.fails", Assertion, "java.lang.AssertionError: expected:<1> but was:<2>")
	p.run("mvn -B -q test -DskipTests").wantCode(0).wantNothing()
	p.tolerate("EXIT=1 mvn -B -q test -pl core").wantTests(statuses{}).wantProblems("ended before its last test")
}

func TestMavenReports(t *testing.T) {
	const report = "target/surefire-reports/TEST-C.xml"
	p := newProject(t, map[string]string{
		"pom.xml": "", "mvnw": "", "old/pom.xml": "", "old/" + report: onePass, "target/it/pom.xml": "", "source": onePass,
	})
	p.plain("touch -t 209901010000 old/" + report).wantCode(0)
	p.run("true").wantNothing()
	write := func(name string) string {
		return "sleep 0.05; mkdir -p " + filepath.Dir(name) + "; cp source " + name + "; "
	}
	p.run(write("target/it/" + report)).wantNothing()
	p.run(write(report)).wantTests(statuses{"C.é": Passed}).wantProblems()
	p.tolerate(write(report) + "echo '[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0'").
		wantProblems("more failed tests")
	p.run(write(report)+"echo '<testsuite' >"+report).wantUnreadable(report, "unexpected EOF")

	// The tests that a POM keeps Maven from reaching must not pass for tolerated.
	p.write("source", `<testsuite><testcase classname="C" name="a"><failure/></testcase></testsuite>`)
	p.tolerate(write(report)).wantTolerated()
	p.tolerate(write(report) + "echo '[ERROR] Failed to execute goal surefire: There are test failures.'").
		wantProblems("incomplete: Maven stops at a failed test")
	p.write("pom.xml", "<skipAfterFailureCount>1</skipAfterFailureCount>")
	p.tolerate(write(report)).wantProblems("incomplete: Maven stops at a failed test")
}
