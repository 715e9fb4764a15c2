TASK ?= put each cube in the cup of its colour
SEED ?= 0
BIN := .venv/bin
LEROBOT := $(HOME)/.cache/hivla_ros/lerobot
GYM_ALOHA := $(HOME)/.cache/hivla_ros/gym-aloha

ifdef ROS_DISTRO
# A sourced ROS installation supplies rclpy, for its own Python. The pins are for the wheels' Python.
PYTHON ?= /usr/bin/python3
VENV_OPTIONS := --system-site-packages
USES_ROS := true
OTHER_ROS := .venv was made with no ROS 2 sourced. Delete .venv, and try again.
DEMO_EXTRAS := twin,data,realsense,cpu,vlm,train
TEST_EXTRAS := test,tensorrt-rtx
else
# ROS 2's wheels exist for these two versions.
PYTHON ?= $(shell for python in python3 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 12)])' 2>/dev/null \
	&& echo $$python && break; done)
USES_ROS := false
OTHER_ROS := .venv was made with ROS 2 sourced. Source it again, or delete .venv.
PINS := --constraint constraints.txt
DEMO_EXTRAS := demo
TEST_EXTRAS := test,tensorrt-rtx,interfaces
endif
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check $(PINS)
UNPACK := scripts/unpack_packages.sh

.PHONY: demo setup test lint lerobot gym-aloha same-ros

# Through the environment, so that the shell never reads the task's words.
demo: export HIVLA_TASK := $(value TASK)
demo: setup
	$(BIN)/hivla run --seed $(SEED) -- "$$HIVLA_TASK"

setup: .venv/demo-ready

# On a host that stalls, the gate rightly faults. So a live test gets two more tries, which are listed.
test: lint .venv/interfaces-ready
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -m 'not live' --numprocesses 2 --dist loadfile
	$(BIN)/python -m pytest -m live --timeout 200 --reruns 2 -raR
	scripts/test_python310.sh

lint: .venv/test-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/COLCON_IGNORE:
	@test -n "$(PYTHON)" || { echo 'Install Python 3.11 or 3.12, or name one with PYTHON=.' >&2; exit 1; }
	scripts/make_venv.sh $(PYTHON) $(VENV_OPTIONS)
	touch $@

# The wheels' rclpy and an installation's do not mix.
same-ros: .venv/COLCON_IGNORE
	@grep -q '^include-system-site-packages = $(USES_ROS)' .venv/pyvenv.cfg \
		|| { echo '$(OTHER_ROS)' >&2; exit 1; }

.venv/demo-ready: .venv/COLCON_IGNORE setup.py constraints.txt | same-ros
	$(INSTALL) --editable '.[$(DEMO_EXTRAS)]'
	$(UNPACK) "Mesa's EGL (for the twin's cameras)" \
		"$(BIN)/python -c 'import hivla_ros.sim, mujoco; mujoco.GLContext(1, 1).free()'" \
		libegl1 libegl-mesa0 libgl1-mesa-dri libgl1 libopengl0
	$(BIN)/python -m hivla_ros.agent.download
	touch $@

.venv/test-ready: .venv/demo-ready
	$(INSTALL) --editable '.[$(TEST_EXTRAS)]'
	$(UNPACK) 'libusb (for librealsense)' "$(BIN)/python -c 'import pyrealsense2'" libusb-1.0-0
	touch $@

.venv/interfaces-ready: .venv/test-ready $(shell find test/interfaces -type f)
	scripts/build_interfaces.sh
	touch $@

# LeRobot's own code exports its checkpoints, and needs a newer Python than Humble has.
lerobot:
	python3.12 -m venv $(LEROBOT)
	$(LEROBOT)/bin/pip install 'lerobot[dataset,diffusion,remote,smolvla]==0.7.1' onnx onnxscript

# It needs an older MuJoCo than the twin does.
gym-aloha:
	$(PYTHON) -m venv $(GYM_ALOHA)
	$(GYM_ALOHA)/bin/pip install gym-aloha==0.1.5
