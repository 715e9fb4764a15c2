"""The rclpy nodes, the graph and a client for it."""
