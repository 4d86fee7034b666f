# What all wrappers share. A wrapper sets pawl_scratch and pawl_program, and then sources this file. Every variable
# has the prefix pawl_, because assigning to a variable that the gate has exported would change it for the tests.

# The wrapper leaves PATH, so that neither the lookup below nor a version manager's shim finds it again.
pawl_rest=$PATH: pawl_path=
while [ -n "$pawl_rest" ]; do
	pawl_entry=${pawl_rest%%:*} pawl_rest=${pawl_rest#*:}
	[ "$pawl_entry" -ef "$pawl_scratch/hooks/$pawl_program" ] || pawl_path=$pawl_path:$pawl_entry
done
PATH=${pawl_path#:}

[ -z "${PAWL_IN_TEST-}" ] || exec "$pawl_program" "$@"

pawl_tolerate=
[ ! -e "$pawl_scratch/tolerate" ] || pawl_tolerate=1

# pawl_begin makes the directory pawl_run for the results of this invocation. It fails if they cannot be recorded.
pawl_begin() {
	for pawl_tool in awk tee cat mktemp; do
		command -v "$pawl_tool" >/dev/null 2>&1 || return
	done
	pawl_run=$(mktemp -d "$pawl_scratch/runs/$pawl_program.XXXXXX" 2>/dev/null) || return
	export PAWL_IN_TEST=1
}

# pawl_record runs the real program, and keeps its exit code, which a pipeline would lose.
pawl_record() {
	"$pawl_program" "$@"
	echo $? >"$pawl_run/exit"
}

# pawl_end exits as the real program did. Its argument is 0 if single tests failed, and nothing else did.
pawl_end() {
	[ -z "$pawl_tolerate" ] || [ "$1" != 0 ] || exit 0
	read -r pawl_code <"$pawl_run/exit" || exit 1
	exit "$pawl_code"
}
