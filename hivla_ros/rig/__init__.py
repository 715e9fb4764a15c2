"""Joints, limits, grippers, cameras and kinematics."""
