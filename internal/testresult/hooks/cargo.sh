# Runs `cargo test`, and keeps its output. Only the order of the two streams shows which program a test belongs to, so
# they are joined, and cargo.awk parts them again.

# A build script may run again whenever PATH changes, so all of Cargo's commands get the same one.
pawl_leave_path '*'

pawl_command= pawl_for_tests= pawl_quiet= pawl_terse= pawl_previous=
for pawl_argument; do
	case $pawl_previous=$pawl_argument in
	--format=terse | *=--format=terse) pawl_terse=1 ;;
	--format=pretty | *=--format=pretty) ;;
	--format=* | *=--format=* | *=--no-run | *=--list | *=--help | *=-h) exec cargo "$@" ;;
	*=-q | *=--quiet) pawl_terse=1 && [ -n "$pawl_for_tests" ] || pawl_quiet=1 ;;
	*=--) pawl_for_tests=1 ;;
	--color=* | --config=* | -Z=* | -C=* | *=-* | *=+*) ;;
	*) pawl_command=${pawl_command:-$pawl_argument} ;;
	esac
	pawl_previous=$pawl_argument
done
case $pawl_command in
test | t) pawl_begin || exec cargo "$@" ;;
*) exec cargo "$@" ;;
esac

# The quiet forms name neither the programs nor the tests that pass.
pawl_add=$pawl_tolerate
for pawl_argument; do
	shift
	case $pawl_tolerate:$pawl_argument in
	*:-q | *:--quiet | *:--format=terse | 1:--no-fail-fast | 1:--fail-fast) ;;
	*:terse) [ "$pawl_previous" = --format ] && set -- "$@" pretty || set -- "$@" terse ;;
	*) set -- "$@" "$pawl_argument" ;;
	esac
	if [ -n "$pawl_add" ] && [ "$pawl_argument" = "$pawl_command" ]; then
		set -- "$@" --no-fail-fast
		pawl_add=
	fi
	pawl_previous=$pawl_argument
done

pawl_record "$@" 2>&1 | tee "$pawl_run/output" |
	LC_ALL=C awk -v quiet="$pawl_quiet" -v terse="$pawl_terse" -f "$pawl_scratch/hooks/cargo.awk"
pawl_end $?
