"""The baseline of `hivla bench loop`: a policy on the twin, run as ALOHA's and ACT's scripts do.

One process keeps the newest of each topic, with the stock executor on a second thread. At 50 Hz it
calls the policy in torch eager, ensembles the chunks, and publishes. It has our preprocessing and
ensembling, keeps to its schedule without drift, and pays for no gate.

For each motor command it prints when that was sent, and when its frames were captured.
"""

import functools
import json
import threading
import time
from typing import Any

import rclpy
from sensor_msgs.msg import Image, JointState

from hivla_ros.contract import topics
from hivla_ros.contract.settings import ControllerSettings
from hivla_ros.control.blending import Chunk, ChunkBlender
from hivla_ros.nodes.images import pixels
from hivla_ros.nodes.messages import by_name, from_stamp, joint_message
from hivla_ros.policy.interface import Observation, Policy

_IMAGE_DEPTH, _JOINT_DEPTH = 20, 10
"""As in ALOHA's `ImageRecorder` and Interbotix's toolbox. Both are reliable."""


def run(policy: Policy, options: ControllerSettings, command: str) -> None:
    rclpy.init(args=['--ros-args', '--disable-external-lib-logs'])
    node = rclpy.create_node('lab_loop', namespace=topics.NAMESPACE)
    newest: dict[str, Any] = {}
    states = topics.SIM_JOINT_STATES.name
    for camera in policy.cameras:
        keep = functools.partial(newest.__setitem__, camera)
        node.create_subscription(Image, topics.IMAGE.of(camera).name, keep, _IMAGE_DEPTH)
    keep = functools.partial(newest.__setitem__, states)
    node.create_subscription(JointState, states, keep, _JOINT_DEPTH)
    motors = node.create_publisher(JointState, topics.SIM_JOINT_COMMAND.name, _JOINT_DEPTH)
    threading.Thread(target=rclpy.spin, args=(node,), daemon=True).start()
    names = list(policy.joints)
    blender, tick = ChunkBlender(True, options.ensemble_decay), 0.0
    while rclpy.ok():
        now = time.monotonic()
        tick = max(tick + topics.TICK, now)
        time.sleep(tick - now)
        if len(newest) <= len(policy.cameras):
            continue
        state, frames = newest[states], {camera: newest[camera] for camera in policy.cameras}
        images = {camera: pixels(frame) for camera, frame in frames.items()}
        joints = by_name(state.name, state.position, names)
        blender.add(Chunk(policy.infer(Observation(images, joints, command)), tick, policy.rate))
        if options.added_delay:
            time.sleep(options.added_delay)
        message = joint_message(names, blender.target(tick), tick)
        sent_at = time.monotonic()
        motors.publish(message)
        captured = {camera: from_stamp(frame.header.stamp) for camera, frame in frames.items()}
        print(json.dumps([sent_at, captured]), flush=True)
