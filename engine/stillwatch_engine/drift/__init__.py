"""Has a unit changed, which sensor shows it, and is it the unit or what feeds it?

`detector` takes each row through these steps:

1. `screening`: is the reading evidence, or is its sensor stuck or missing?
2. `filters` and `model`: what should it have been, and how sure is that?
3. `windows`: has the difference lasted?
4. `suspects`, `blame` and `evidence`: who moved, and what is to be said?

`library` keeps the reference rows. From those alone `learning` makes the model, by `profile`,
`views`, `calibration` and `extrapolation`.
"""

from stillwatch_engine.drift.description import SensorView, UnitView
from stillwatch_engine.drift.detector import Detector, Judgement

__all__ = ["Detector", "Judgement", "SensorView", "UnitView"]
