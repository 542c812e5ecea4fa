#!/bin/sh
# Writes random secrets to docker/.env, unless it exists.
set -eu
file="$(dirname "$0")/.env"
[ -e "$file" ] && exit
umask 077
for name in LEAFMILL_SECRET REDIS_PASSWORD GRAFANA_PASSWORD SEARXNG_SECRET; do
  echo "$name=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')"
done > "$file"
