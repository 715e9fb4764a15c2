#!/usr/bin/env bash
# Builds the message packages in test/interfaces into .venv.
# A sourced ROS installation's own packages are left in charge.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=$(realpath .venv)
python=$prefix/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PATH=$prefix/bin:$PATH AMENT_PREFIX_PATH=$prefix${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}

# Where the compiler and Python's headers are, if they have to be unpacked.
usr=$prefix/system/usr
export PATH=$PATH:$usr/bin LIBRARY_PATH=$usr/lib/x86_64-linux-gnu${LIBRARY_PATH:+:$LIBRARY_PATH}
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$usr/lib/x86_64-linux-gnu
headers="-idirafter '$usr/include' -idirafter '$usr/include/x86_64-linux-gnu'"
export CFLAGS="${CFLAGS:-} $headers" CXXFLAGS="${CXXFLAGS:-} $headers"
include=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
scripts/unpack_packages.sh 'a C++ compiler (for the tests)' \
  'command -v c++ || command -v g++' g++
scripts/unpack_packages.sh "Python's header package (for the tests)" \
  "test -f '$include/Python.h' -o -f '$prefix/system$include/Python.h'" "lib${include##*/}-dev"
[ -f "$include/Python.h" ] || include=$prefix/system$include

for package in interbotix_xs_msgs tf2_msgs; do
  if [ -n "${ROS_DISTRO:-}" ] && "$python" -c "import $package.msg" 2>/dev/null; then
    continue
  fi
  echo "Building $package."
  {
    cmake -S "test/interfaces/$package" -B "$scratch/$package" -G Ninja -DBUILD_TESTING=OFF \
      -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_PREFIX_PATH="$prefix" \
      -DPython3_EXECUTABLE="$python" -DPython3_INCLUDE_DIR="$include" &&
      cmake --build "$scratch/$package" --target install
  } >"$scratch/log" 2>&1 || {
    tail -n 40 "$scratch/log" >&2
    echo "Could not build $package. It needs a C++ compiler and Python's headers." \
      'On Debian or Ubuntu: sudo apt-get install g++ python3-dev' >&2
    exit 1
  }
done
