"""The config file: its sections, and how it is read."""

from stillwatch.config.loading import load_config, parse_config
from stillwatch.config.model import Config

__all__ = ["Config", "load_config", "parse_config"]
