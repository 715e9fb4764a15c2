"""Blind trials on a real rig, judged by its operator."""
