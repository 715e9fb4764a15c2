"""Teleop with recording: the graph of `hivla record`. Real arms need their drivers running."""

from hivla_ros.nodes.launching import describe, start_graph
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe('record', start_graph)
