# Runs ctest with --output-junit. If the gate asks for such a file itself, the wrapper keeps a copy of that file.
pawl_directory=. pawl_file= pawl_previous=
for pawl_argument; do
	case $pawl_previous=$pawl_argument in
	--test-dir=*) pawl_directory=$pawl_argument ;;
	--output-junit=*) pawl_file=$pawl_argument ;;
	*=--test-dir=*) pawl_directory=${pawl_argument#*=} ;;
	*=--output-junit=*) pawl_file=${pawl_argument#*=} ;;
	*=-N | *=--show-only* | *=--print-labels | *=--list-presets* | *=--version* | *=--help* | *=-h | *=-S* | \
		*=--script* | *=--build-and-test | *=--launch) exec ctest "$@" ;;
	esac
	pawl_previous=$pawl_argument
done
pawl_begin || exec ctest "$@"

for pawl_argument; do
	shift
	[ "$pawl_tolerate$pawl_argument" = 1--stop-on-failure ] || set -- "$@" "$pawl_argument"
done
if [ -z "$pawl_file" ]; then
	pawl_record --output-junit "$pawl_run/junit.xml" "$@"
else
	[ -z "${pawl_file%%/*}" ] || pawl_file=$pawl_directory/$pawl_file
	: >"$pawl_run/start"
	pawl_record "$@"
	find "$pawl_file" -type f -newer "$pawl_run/start" -exec cp {} "$pawl_run/junit.xml" \; 2>/dev/null
fi

# CTest exits 8 if tests failed, but also if it was told to fail where there are none.
[ "$pawl_code" = 8 ] && awk '
	/<testcase .*status="fail"/ || /<skipped message="/ && !/"(SKIP_|Disabled)/ { failed = 1 }
	END { exit !failed }' "$pawl_run/junit.xml" 2>/dev/null
pawl_end $?
