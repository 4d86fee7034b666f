if [ -n "${PAWL_URL:-}" ]; then
  curl -fsSL --retry 3 -o "$bin/download" "$PAWL_URL"
elif [ -z "${PAWL_SHA256:-}" ] || ! download_own_copy > "$bin/download"; then
  echo "Upload Pawl to this repository and set PAWL_SHA256, as the comment at the top of this job's file says." >&2
  exit 1
fi
if [ -n "${PAWL_SHA256:-}" ] && ! echo "${PAWL_SHA256%% *}  $bin/download" | sha256sum --check --status; then
  echo "The download does not have the checksum in PAWL_SHA256. If you replaced it, set that variable again." >&2
  exit 1
fi
tar -xzf "$bin/download" -C "$bin" pawl
rm "$bin/download"
