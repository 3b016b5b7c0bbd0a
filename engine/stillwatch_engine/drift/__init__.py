"""Has a unit changed, which sensor shows it, and is it the unit or what feeds it?

`detector` takes each row through these steps:

1. `screening`: is the reading evidence, or is its sensor stuck or missing?
2. `filters` and `model`: what should it have been, and how sure is that?
3. `ewma`: has the difference lasted?
4. `hypotheses`, `isolation` and `evidence`: who moved, and what is to be said?

`references` keeps the reference rows. From those alone `fit` makes the model, by `profile`,
`residuals`, `calibration` and `extrapolation`.
"""

from stillwatch_engine.drift.description import ReferenceView, SensorView
from stillwatch_engine.drift.detector import Detector, Judgement

__all__ = ["Detector", "Judgement", "ReferenceView", "SensorView"]
