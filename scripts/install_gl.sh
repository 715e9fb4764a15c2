#!/usr/bin/env bash
# Installs Mesa's EGL, unless the Python given as $1 can already render with no display.
set -euo pipefail

can_render() {
  "$1" -c 'import hivla_ros.sim, mujoco; mujoco.GLContext(1, 1).free()' 2>/dev/null
}

can_render "$1" && exit 0
echo "Installing Mesa's EGL, which the twin's cameras need."
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
packages=(libegl1 libegl-mesa0 libgl1-mesa-dri libgl1 libopengl0)
if command -v apt-get >/dev/null; then
  "${as_root[@]}" apt-get update -q || true
  "${as_root[@]}" apt-get install -qy --no-install-recommends "${packages[@]}" || true
fi
can_render "$1" || {
  echo "MuJoCo cannot render here. Install EGL (on Debian or Ubuntu: ${packages[*]}), then try again." >&2
  exit 1
}
