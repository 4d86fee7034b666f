# Puts the hook first on PYTHONPATH, which the command may have set anew.
case ${PYTHONPATH-}: in
"$pawl_scratch/hooks/python":*) ;;
*) export PYTHONPATH="$pawl_scratch/hooks/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
exec "$pawl_program" "$@"
