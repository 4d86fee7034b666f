# Compiles the Maven or Gradle build that this directory belongs to. It succeeds if there is none.
set -eu

# A module may need its siblings, so the outermost build is the one to compile.
top=$(git rev-parse --show-toplevel)
build=
cd -P .
while :; do
	for file in build.gradle build.gradle.kts settings.gradle settings.gradle.kts pom.xml; do
		if [ -f "$file" ]; then build=$PWD/$file; fi
	done
	if [ "$PWD" = "$top" ] || [ "$PWD" = / ]; then break; fi
	cd ..
done

case $build in
'') exit 0 ;;
*/pom.xml) set -- ./mvnw mvn compile ;;
*) set -- ./gradlew gradle classes ;;
esac
cd "${build%/*}"
if "$1" --version >/dev/null 2>&1; then exec "$1" --quiet "$3"; fi
exec "$2" --quiet "$3"
