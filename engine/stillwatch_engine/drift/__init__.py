"""Has a unit changed, which sensor shows it, and is it the unit or what feeds it?

A row passes through `screening` (is the reading usable?), `views` (what should it have been?) and
`windows` (has the difference lasted?) to `blame` (who moved?). `learning` fits all of these to the
rows kept in `reference`, and `detector` joins them.
"""

from stillwatch_engine.drift.description import SensorView, UnitView
from stillwatch_engine.drift.detector import Detector, Judgement

__all__ = ["Detector", "Judgement", "SensorView", "UnitView"]
