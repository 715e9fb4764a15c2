#!/usr/bin/env bash
# Builds the message packages in test/interfaces into the virtual environment $1.
# A sourced ROS installation's own packages are left in charge.
set -euo pipefail

prefix=$(realpath "$1")
python=$prefix/bin/python
sources=$(realpath "$(dirname "$0")/../test/interfaces")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PATH=$prefix/bin:$PATH AMENT_PREFIX_PATH=$prefix${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}

for package in interbotix_xs_msgs tf2_msgs; do
  if [ -n "${ROS_DISTRO:-}" ] && "$python" -c "import $package.msg" 2>/dev/null; then
    continue
  fi
  echo "Building $package."
  {
    cmake -S "$sources/$package" -B "$scratch/$package" -G Ninja -DBUILD_TESTING=OFF \
      -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_PREFIX_PATH="$prefix" -DPython3_EXECUTABLE="$python" &&
      cmake --build "$scratch/$package" --target install
  } >"$scratch/log" 2>&1 || {
    tail -n 40 "$scratch/log" >&2
    echo "Could not build $package. It needs a C++ compiler and Python's headers" \
      '(on Debian or Ubuntu: g++ python3-dev).' >&2
    exit 1
  }
done
