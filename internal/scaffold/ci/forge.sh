mkdir -p "$config"
host=${server#*://}
if ! grep -qs '^forges:' "$config/config.yaml"; then
  printf '\nforges: {"%s": {kind: %s, url: "%s", token_env: %s}}\n' "${host%%/*}" "$kind" "$server" "$token" \
    >> "$config/config.yaml"
fi
