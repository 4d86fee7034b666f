. ./total.sh

expect() {
	[ "$(total "$1" "$2")" = "$3" ] || { echo "FAIL: total $1 $2 gave $(total "$1" "$2"), not $3"; exit 1; }
}

expect 2 2 4
expect 250 3 750
echo ok
