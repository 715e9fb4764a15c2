"""The policy interface, its folder format, the network and its engines."""
