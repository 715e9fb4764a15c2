"""Checkpoints from LeRobot and from the original ACT: reading, exporting and running them."""
