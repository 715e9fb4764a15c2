"""Runs in LeRobot's own Python, so it imports nothing else of ours. The robot never loads it."""
