package testresult

// gradle reads Gradle's test tasks with an init script. A gate usually runs ./gradlew, which no wrapper can replace,
// and no variable names an init script. The prelude therefore leaves a line in Gradle's own directory of init scripts,
// which applies the hook where the variable PAWL_GRADLE_HOOK is set.
var gradle = runner{name: "gradle", title: "Gradle", prelude: gradlePrelude, read: readEvents}

func gradlePrelude(config Config) string {
	const script = `if (System.getenv("PAWL_GRADLE_HOOK")) apply from: new File(System.getenv("PAWL_GRADLE_HOOK"))`
	return "export PAWL_GRADLE_HOOK=" + quote(config.hook("results.gradle")) + `
pawl_gradle=${GRADLE_USER_HOME:-${HOME-}/.gradle}
if [ -d "$pawl_gradle" ] || [ -f gradlew ] || command -v gradle >/dev/null 2>&1; then
	{ [ -d "$pawl_gradle/init.d" ] || mkdir -p "$pawl_gradle/init.d"; } 2>/dev/null &&
		{ echo ` + quote(script) + ` >"$pawl_gradle/init.d/pawl-test-results.gradle"; } 2>/dev/null || :
fi`
}
