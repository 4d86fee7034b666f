# Notes that Maven has run. The options for Surefire move from MAVEN_OPTS to the command line, where a Maven that a test
# starts does not inherit them.
pawl_begin && [ -n "$pawl_tolerate" ] || exec mvn "$@"
exec mvn ${PAWL_MAVEN_OPTS-} "$@"
