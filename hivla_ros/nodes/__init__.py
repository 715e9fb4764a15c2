"""The rclpy nodes, the graph and a client for it."""

# First, so that it sees shared memory as it was before rclpy came in.
from hivla_ros.nodes import middleware as middleware
