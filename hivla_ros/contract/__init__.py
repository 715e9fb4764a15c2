"""Events, the topic table and settings: what all other parts agree on."""
