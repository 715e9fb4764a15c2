#!/usr/bin/env bash
# Runs the quick ROS-free tests on what Humble has: Python 3.10 and NumPy 1.21.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=.venv/python310
requirements=test/python310.txt

if ! cmp -s $requirements $venv/installed.txt; then
  rm -rf $venv
  for python in python3.10 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.10*/bin/python; do
    "$python" -m venv $venv 2>/dev/null && break
  done || true
  if [ ! -x $venv/bin/pip ]; then
    echo 'SKIPPED: the tests on Python 3.10. Put a python3.10 that has venv on PATH to run them.'
    exit 0
  fi
  $venv/bin/pip install --quiet --disable-pip-version-check --only-binary :all: --no-deps \
    --requirement $requirements
  cp $requirements $venv/installed.txt
fi

# If EGL had to be unpacked, this Python needs it too.
find .venv/lib -maxdepth 3 -name use_unpacked.pth -exec cp {} $venv/lib/python3.10/site-packages \;

# Every module must at least parse there, the nodes and launch files too.
$venv/bin/python -m compileall -q hivla_ros launch
$venv/bin/python -m pytest -p no:cacheprovider -k "not fifty_human" \
  test/agent/test_option_loop.py \
  test/agent/test_server_models.py \
  test/contract \
  test/control \
  test/dashboard/test_panel.py \
  test/data/recording/test_format.py \
  test/data/test_hdf5.py \
  test/data/test_lerobot.py \
  test/hardware/test_camera_decoding.py \
  test/hardware/test_camera_frames.py \
  test/hardware/test_interbotix.py \
  test/nodes/test_surroundings.py \
  test/policy/test_grippers.py \
  test/policy/test_preprocessing.py \
  test/rig \
  test/sim/test_twin.py
