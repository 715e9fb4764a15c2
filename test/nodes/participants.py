"""`participants.py KIND COUNT`: DDS participants that print `A B` when A gets B's message."""

import os
import sys
import time

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def say(*words):
    os.write(1, f'{" ".join(words)}\n'.encode())  # In one piece: several processes share the file.


def join(name):
    context = rclpy.Context()
    rclpy.init(args=['--ros-args', '--disable-external-lib-logs'], context=context)
    node = rclpy.create_node(
        name, context=context, start_parameter_services=False, enable_rosout=False
    )
    node.create_subscription(String, 'roll', lambda heard: say(name, heard.data), LATCHED)
    node.create_publisher(String, 'roll', LATCHED).publish(String(data=name))
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    return executor


if __name__ == '__main__':
    kind, count = sys.argv[1:]
    if kind == 'ours':
        from hivla_ros.nodes import middleware

        middleware.configure()
    executors = [join(f'{kind}_{index}') for index in range(int(count))]
    while True:
        for executor in executors:
            executor.spin_once(timeout_sec=0)
        time.sleep(0.02)
