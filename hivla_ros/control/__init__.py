"""Chunk blending and the gate."""
