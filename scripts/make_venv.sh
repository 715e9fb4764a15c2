#!/usr/bin/env bash
# `make_venv.sh PYTHON OPTION...` makes .venv, also where a distribution ships Python without pip.
set -euo pipefail
python=$1
shift

"$python" -c 'import ensurepip' 2>/dev/null && exec "$python" -m venv "$@" .venv

"$python" -m venv --without-pip "$@" .venv
find_pip='find {.venv/system,}/usr/share/python-wheels -name "pip-*.whl" 2>/dev/null | grep -m1 .'
"$(dirname "$0")/unpack_packages.sh" pip "$find_pip" python3-pip-whl
wheel=$(bash -c "$find_pip")
.venv/bin/python "$wheel/pip" install --quiet --no-index --ignore-installed "$wheel"
