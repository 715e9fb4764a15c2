"""Interbotix arms and RealSense cameras."""
