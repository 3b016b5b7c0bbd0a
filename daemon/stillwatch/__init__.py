"""The stillwatch daemon and its commands: all that touches the world."""

__version__ = "0.2.0"
