"""Autonomy: the graph of `hivla run`. Real arms need their drivers running already."""

from hivla_ros.nodes.launching import describe, start_graph
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe('hivla', start_graph)
