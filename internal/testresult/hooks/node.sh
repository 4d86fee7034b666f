# Puts the hook back into NODE_OPTIONS, which the command may have set anew.
if [ -n "${PAWL_NODE_OPTIONS-}" ]; then
	pawl_remove "${NODE_OPTIONS-}" "$PAWL_NODE_OPTIONS"
	pawl_rest=${pawl_rest% }
	case " $pawl_rest $* " in
	# Under the permission model, Node would refuse to read the hook.
	*" --permission "* | *" --experimental-permission "*) export NODE_OPTIONS="$pawl_rest" ;;
	*) export NODE_OPTIONS="${pawl_rest:+$pawl_rest }$PAWL_NODE_OPTIONS" ;;
	esac
fi
exec node "$@"
