"""Gamma-process clusters and the time left until a wear limit.

``Tracker`` follows an indicator live. ``stillwatch_engine.wear.study`` analyses a table of paths.
Importing this package does not import SciPy; a job does, when it first runs.
"""

from stillwatch_engine.wear.fan import Fan
from stillwatch_engine.wear.job import Job, Outcome
from stillwatch_engine.wear.tracker import Tracker
from stillwatch_engine.wear.view import UnitWear, WearView

__all__ = ["Fan", "Job", "Outcome", "Tracker", "UnitWear", "WearView"]
