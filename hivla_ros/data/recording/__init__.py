"""Our own format: one append-only MCAP file of ROS 2 messages for each episode."""
