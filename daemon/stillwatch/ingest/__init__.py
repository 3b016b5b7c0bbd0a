"""Ways in: MQTT, its payload formats, and history files."""
