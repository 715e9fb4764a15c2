"""The option loop, planners and detectors."""
