if [ "${#PAWL_CACHE_KEY}" -lt 32 ]; then
  echo "Set the secret PAWL_CACHE_KEY to 32 or more random characters, as from: openssl rand -hex 32" >&2
  exit 1
fi
work=$(mktemp -d) problem=
if [ ! -f "$cache" ]; then
  problem="the cache has no ledger"
elif printf %s "$PAWL_CACHE_KEY" | gpg --homedir "$work" --batch --quiet --no-autostart --pinentry-mode loopback \
    --passphrase-fd 0 --status-file "$work/status" --output "$work/state.tar" --decrypt "$cache" &&
    grep -q DECRYPTION_OKAY "$work/status"; then
  mkdir -p "$state"
  tar -xf "$work/state.tar" -C "$state"
else
  problem="the cached ledger does not decrypt with PAWL_CACHE_KEY"
  scheduled=false
fi
rm -rf "$work"
# Without its ledger, a scheduled job spends only its slot's share of each cap. Any other job would add to that.
if [ -n "$problem" ] && [ "$scheduled" != true ] && [ "${PAWL_NEW_LEDGER:-}" != true ]; then
  echo "Pawl cannot tell how much of each cap is spent: $problem. To start a new ledger, $accept." >&2
  exit 1
elif [ -n "$problem" ]; then
  echo "${warning}Pawl starts a new ledger, with no earlier runs, pauses or spend: $problem."
fi
