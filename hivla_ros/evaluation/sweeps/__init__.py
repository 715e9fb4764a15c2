"""Variants of the settings on paired seeds: the plan, its folder, and who runs it."""
