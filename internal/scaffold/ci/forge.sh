mkdir -p "$config"
host=${server#*://}
if ! grep -qs '^forges:' "$config/config.yaml"; then
  printf '\nforges: {"%s": {kind: %s, url: "%s", %s}}\n' "${host%%/*}" "$kind" "$server" "$login" \
    >> "$config/config.yaml"
fi
