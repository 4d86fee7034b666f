# Usage: fetch.sh mvn|./mvnw|gradle|./gradlew [ARGUMENT...]
#
# Downloads what the project in this directory needs for its tests, and for the goals or tasks among the arguments.
# Maven and Gradle fetch much of that only when they use it, so this script builds the project and runs no test.
# It succeeds even if the code does not compile, and builds in a copy so that it leaves no classes behind.
set -eu

program=$1
shift
case $program in
*mvn | *mvnw) tool=mvn ;;
*) tool=gradle ;;
esac
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
log=$scratch/log

fail() {
	grep -v '^Picked up ' "$log" >&2
	exit 1
}

# A wrapper does not start if it cannot download its distribution. It may also need a file in the real checkout.
if [ "$program" != "$tool" ] && ! "$program" --version >"$log" 2>&1; then
	command -v "$tool" >/dev/null || fail
	echo "$program does not start, so $tool is used: $(grep -m 1 -i -E 'exception|error|fail|denied' "$log")"
	program=$tool
fi

# The whole repository is copied, because a build may read git's history or the directories above its own.
top=$(git rev-parse --show-toplevel 2>/dev/null) || top=$(pwd -P)
here=$(pwd -P)
cp -RP "$top" "$scratch/tree"
cd "$scratch/tree${here#"$top"}"

# Surefire downloads its provider for JUnit or TestNG only once it has found a class to run, so each module gets one.
# The bytes are the class file of `public abstract class PawlProbe {}`, which has no test.
add_probes() {
	find "$scratch/tree" -name pom.xml -not -path '*/target/*' | while IFS= read -r pom; do
		mkdir -p "${pom%/*}/target/test-classes"
		{
			printf '\312\376\272\276\0\0\0\61\0\5\7\0\2\1\0\11PawlProbe\7\0\4\1\0\20java/lang/Object'
			printf '\4\41\0\1\0\3\0\0\0\0\0\0\0\0'
		} >"${pom%/*}/target/test-classes/PawlProbe.class"
	done
}

run_mvn() {
	add_probes
	"$program" --batch-mode --quiet --update-snapshots --fail-never -Dmaven.compiler.failOnError=false \
		-Dtest=PawlProbe -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false \
		-Dit.test=PawlProbe -Dit.failIfNoSpecifiedTests=false -Dfailsafe.failIfNoSpecifiedTests=false \
		test "$@" >"$log" 2>&1 || fail
}

fetch_mvn() {
	run_mvn "$@"
	# A linter or a compiler has stopped the build before the later plugins ran. Without sources, it has no reason to.
	if grep -q 'ERROR.*Failed to execute goal' "$log"; then
		find "$scratch/tree" -type f \( -name '*.java' -o -name '*.kt' -o -name '*.scala' -o -name '*.groovy' \) -delete
		run_mvn "$@"
	fi
	missing='(not|n.t) (be resolved|resolve|transfer|find artifact)|ResolutionException|Non-(resolvable|parseable)'
	if grep -q -E "(ERROR|FATAL).*($missing|could not read [0-9]+ project|there is no POM)" "$log"; then
		fail
	fi
}

fetch_gradle() {
	# The task `test` makes plugins download their own tools. Its result does not matter.
	"$program" --init-script "$HOME/.jvm/fetch.gradle" --quiet --continue :pawlFetch test "$@" >"$log" 2>&1 || true
	if grep -q "Task 'test' \(not found\|is ambiguous\)" "$log"; then
		"$program" --init-script "$HOME/.jvm/fetch.gradle" --quiet --continue :pawlFetch "$@" >"$log" 2>&1 || true
	fi
	grep -q '^Fetched the dependencies\.' "$log" || fail
}

"fetch_$tool" "$@"
