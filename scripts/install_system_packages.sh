#!/usr/bin/env bash
# `install_system_packages.sh WHAT CHECK PACKAGE...` installs the packages, unless CHECK succeeds.
set -euo pipefail
what=$1 check=$2
shift 2

bash -c "$check" >/dev/null 2>&1 && exit 0
echo "Installing $what."
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
if command -v apt-get >/dev/null; then
  "${as_root[@]}" apt-get update -q || true
  "${as_root[@]}" apt-get install -qy --no-install-recommends "$@" || true
fi
bash -c "$check" >/dev/null || {
  echo "Install $what (on Debian or Ubuntu: $*), then try again." >&2
  exit 1
}
