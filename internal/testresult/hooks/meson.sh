# Runs `meson test`, and keeps a copy of the log that Meson writes to the build directory.
[ "${1-}" = test ] || exec meson "$@"
pawl_directory=. pawl_log=testlog pawl_maxfail= pawl_previous=
for pawl_argument; do
	case $pawl_previous=$pawl_argument in
	-C=*) pawl_directory=$pawl_argument ;;
	--logbase=*) pawl_log=$pawl_argument ;;
	*=-C?*) pawl_directory=${pawl_argument#-C} ;;
	*=--logbase=*) pawl_log=${pawl_argument#*=} ;;
	*=--maxfail*) pawl_maxfail=$pawl_tolerate ;;
	*=--list | *=--help | *=-h | *=--gdb | *=--interactive | *=-i | *=--benchmark) exec meson "$@" ;;
	esac
	pawl_previous=$pawl_argument
done
pawl_begin || exec meson "$@"

[ -z "$pawl_maxfail" ] || set -- "$@" --maxfail=0
: >"$pawl_run/start"
pawl_record "$@"
# A test setup or a wrapper adds its name to that of the log.
for pawl_file in "$pawl_directory/meson-logs/$pawl_log"*.json; do
	find "$pawl_file" -type f -newer "$pawl_run/start" -exec cat {} + >>"$pawl_run/log" 2>/dev/null
done

# Meson writes no log if the build fails.
awk '/"result": "(FAIL|TIMEOUT|ERROR|UNEXPECTEDPASS)"/ { failed = 1 } /"result": "INTERRUPT"/ { stopped = 1 }
	END { exit stopped || !failed }' "$pawl_run/log" 2>/dev/null
pawl_end $?
