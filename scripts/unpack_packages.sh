#!/usr/bin/env bash
# `unpack_packages.sh WHAT CHECK PACKAGE...` makes CHECK succeed, with no root: if it fails, those
# of the distribution's packages that the machine lacks are unpacked into .venv/system.
set -euo pipefail
what=$1 check=$2
shift 2
bash -c "$check" >/dev/null 2>&1 && exit 0

system=$(realpath -m .venv/system)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

download() (
  cd "$scratch"
  mkdir -p lists/partial
  # Lists of our own, since the machine's may be stale or absent. Its hooks need root.
  cat >apt.conf <<CONF
Dir::State::Lists "$scratch/lists";
Dir::Cache "$scratch";
#clear APT::Update;
CONF
  apt-get -c apt.conf update -q || true
  # A version in brackets marks an upgrade. A second libc must never shadow the machine's.
  LC_ALL=C apt-get -c apt.conf install --simulate --no-install-recommends "$@" |
    awk '$1 == "Inst" && $3 !~ /^\[/ {print $2}' | xargs -r apt-get -c apt.conf download -q
)

unpack() {
  mkdir -p "$system/usr/lib"
  ln -sfn usr/lib "$system/lib"
  for package in "$scratch"/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$system"
  done
  # A link may mean a file of a package that the machine has already.
  find "$system" -xtype l -print0 | while read -rd '' link; do
    target=$(realpath -m "$link")
    ln -sfn "${target#"$system"}" "$link"
  done
  # The linker's script names this file by its installed path.
  find "$system" -name libc.so -exec sed -i 's|[^ ]*/libc_nonshared|libc_nonshared|' {} +

  cp "$(dirname "$0")/use_unpacked.py" "$system"
  for packages in .venv/lib/python3*/site-packages; do
    printf '%s\nimport use_unpacked\n' "$system" >"$packages/use_unpacked.pth"
  done
}

if command -v apt-get >/dev/null; then
  echo "Unpacking $what into .venv/system."
  if download "$@" >"$scratch/log" 2>&1; then
    compgen -G "$scratch/*.deb" >/dev/null && unpack
  else
    tail "$scratch/log" >&2
  fi
fi
bash -c "$check" >"$scratch/log" 2>&1 || {
  tail -n 3 "$scratch/log" >&2
  echo "This machine lacks $what. Install it, and try again." \
    "On Debian or Ubuntu: sudo apt-get install $*" >&2
  exit 1
}
