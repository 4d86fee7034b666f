case ${PAWL_COMMAND:-serve} in
  serve) set -- serve --once --throwaway ;;
  resume | approve | unpause) set -- "$PAWL_COMMAND" -- ${PAWL_TARGET:+"$PAWL_TARGET"} ;;
  *) echo "The command must be serve, resume, approve or unpause." >&2; exit 2 ;;
esac
# It stops in time for the ledger to be saved, and the next job goes on.
env -u PAWL_CACHE_KEY timeout --foreground 165m pawl "$@"
