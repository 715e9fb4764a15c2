"""The `hivla` command."""
