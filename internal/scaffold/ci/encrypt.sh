if [ -f "$state/ledger.db" ]; then
  work=$(mktemp -d)
  (cd "$state" && find . -maxdepth 3 \( -path './ledger.*' -o -path ./backups -o -path ./collected \
    -o -path ./repositories.json -o -path './repos/*/git' \)) | tar -cf "$work/state.tar" -C "$state" -T -
  printf %s "${PAWL_CACHE_KEY:?}" | gpg --homedir "$work" --batch --quiet --no-autostart --pinentry-mode loopback \
    --passphrase-fd 0 --s2k-count 65011712 --cipher-algo AES256 --output "$work/state.gpg" --symmetric "$work/state.tar"
  mv "$work/state.gpg" "$cache"
  rm -rf "$work"
fi
