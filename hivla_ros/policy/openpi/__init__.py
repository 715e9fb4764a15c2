"""Both ends of openpi's websocket protocol."""
