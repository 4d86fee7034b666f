# Runs `go test` with -json, keeps the events, and prints what `go test` would have printed.

# pawl_last is the position of the argument that -json follows, because -C must be the first flag.
case ${1-}:${2-}:${3-} in
-C:*:test | --C:*:test | test:-C:* | test:--C:*) pawl_last=3 ;;
-C=*:test:* | --C=*:test:* | test:-C=* | test:--C=*) pawl_last=2 ;;
test:*) pawl_last=1 ;;
*) exec go "$@" ;;
esac

# pawl_flag notes what a flag means for the output. It fails if the flag asks for something other than a test run.
pawl_flag() {
	pawl_name=${1#-} pawl_name=${pawl_name#-} pawl_name=${pawl_name#test.}
	case $pawl_name in
	c | c=true | n | h | help | json=false | v=test2json | list | list=* | bench | bench=* | fuzz | fuzz=*) return 1 ;;
	json | json=true) pawl_json=1 ;;
	v | v=true) pawl_verbose=1 ;;
	v=false) pawl_verbose= ;;
	failfast | failfast=*) pawl_failfast=1 ;;
	*=* | a | x | race | msan | asan | cover | short | trimpath | work | benchmem | fullpath | artifacts) ;;
	linkshared | modcacherw | buildvcs) ;;
	*) pawl_is_value=1 ;;
	esac
}

pawl_json= pawl_verbose= pawl_failfast= pawl_packages=
set -f
for pawl_argument in ${GOFLAGS-}; do
	pawl_flag "$pawl_argument" || exec go "$@"
done
pawl_position=0 pawl_is_value=
for pawl_argument; do
	pawl_position=$((pawl_position + 1))
	[ "$pawl_position" -gt "$pawl_last" ] || continue
	case $pawl_is_value:$pawl_argument in
	*:-args | *:--args | *:--) break ;;
	*:-*) pawl_is_value= && { pawl_flag "$pawl_argument" || exec go "$@"; } ;;
	1:*) pawl_is_value= ;;
	*) pawl_packages=1 ;;
	esac
done
pawl_begin || exec go "$@"

pawl_flags=$pawl_position pawl_position=0
for pawl_argument; do
	shift
	pawl_position=$((pawl_position + 1))
	pawl_name=
	case $((pawl_position <= pawl_flags)):$pawl_argument in
	1:-*) pawl_name=${pawl_argument#-} pawl_name=${pawl_name#-} pawl_name=${pawl_name#test.} ;;
	esac
	case ${pawl_name%%=*} in
	failfast) [ -n "$pawl_tolerate" ] || set -- "$@" "$pawl_argument" ;;
	# After -json, -v would turn off the marks that tell the testing package's lines from a test's own.
	v) [ -z "$pawl_json" ] || set -- "$@" "$pawl_argument" ;;
	*) set -- "$@" "$pawl_argument" ;;
	esac
	if [ "$pawl_position" = "$pawl_last" ]; then
		set -- "$@" -json
		[ "$pawl_tolerate$pawl_failfast" != 11 ] || set -- "$@" -failfast=false
	fi
done

pawl_record "$@" | tee "$pawl_run/events" |
	LC_ALL=C awk -v json="$pawl_json" -v verbose="$pawl_verbose" -v listed="$pawl_packages" \
		-f "$pawl_scratch/hooks/go.awk"
pawl_end $?
