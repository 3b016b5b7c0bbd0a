"""The way in from a broker: the client, the payload formats, and discovery."""
