"""The full model: a backbone, and an action expert that reads its keys and values."""
