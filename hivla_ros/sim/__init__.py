"""The MuJoCo twin, its scenes and tasks, and the scripted expert."""

import os

# MuJoCo reads this on import. EGL needs no display.
os.environ.setdefault('MUJOCO_GL', 'egl')
# Mesa's software renderer is faster on the calling thread than with a pool, at this picture size.
os.environ.setdefault('LP_NUM_THREADS', '0')
