# What all wrappers share. A wrapper sets pawl_scratch, pawl_runner and pawl_program, and then sources this file.
# Each variable has the prefix pawl_, because assigning to one that the gate exports would change it for the tests.

# pawl_leave_path takes the wrappers of the programs that match a pattern off PATH.
pawl_leave_path() {
	pawl_rest=$PATH: pawl_path=
	while [ -n "$pawl_rest" ]; do
		pawl_entry=${pawl_rest%%:*} pawl_rest=${pawl_rest#*:} pawl_name=${pawl_entry%/} pawl_name=${pawl_name##*/}
		case $pawl_name in
		$1) [ "$pawl_entry" -ef "$pawl_scratch/bin/$pawl_name" ] && continue ;;
		esac
		pawl_path=$pawl_path:$pawl_entry
	done
	PATH=${pawl_path#:}
}

# pawl_remove sets pawl_rest to its first argument without the first occurrence of its second.
pawl_remove() {
	case $1 in
	*"$2"*) pawl_rest=${1%%"$2"*}${1#*"$2"} ;;
	*) pawl_rest=$1 ;;
	esac
}

# pawl_begin makes the directory pawl_run for the results of this invocation, and prepares the environment for the
# tests. It fails if the results cannot be recorded.
pawl_begin() {
	for pawl_tool in awk tee cat mktemp; do
		command -v "$pawl_tool" >/dev/null 2>&1 || return
	done
	pawl_run=$(mktemp -d "$pawl_scratch/runs/$pawl_runner.XXXXXX" 2>/dev/null) || return
	pawl_leave_path '*'
	if [ -n "${PAWL_MAVEN_OPTS-}" ]; then
		pawl_remove "${MAVEN_OPTS-}" "$PAWL_MAVEN_OPTS"
		MAVEN_OPTS=$pawl_rest
	fi
	export PAWL_IN_TEST=1
}

# pawl_record runs the real program, and keeps its exit code, which a pipeline would lose.
pawl_record() {
	"$pawl_program" "$@"
	pawl_code=$?
	echo "$pawl_code" >"$pawl_run/exit"
}

# pawl_end exits as the real program did. Its argument is 0 if single tests failed, and nothing else did.
pawl_end() {
	read -r pawl_code <"$pawl_run/exit" || exit 1
	[ -z "$pawl_tolerate" ] || [ "$1" != 0 ] || exit 0
	exit "$pawl_code"
}

# The wrapper leaves PATH, so that neither its own lookup nor a version manager's shim finds it again.
pawl_leave_path "$pawl_program"
[ -z "${PAWL_IN_TEST-}" ] || exec "$pawl_program" "$@"

pawl_tolerate=
[ ! -e "$pawl_scratch/tolerate" ] || pawl_tolerate=1
