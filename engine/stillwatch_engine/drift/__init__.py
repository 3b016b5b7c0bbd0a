"""Has a unit changed, which sensor shows it, and is it the unit or what feeds it?

Rows go one way through these stages. `stages` joins the first four, and `detector` all of them.

=  ===================================  ==========================================================
1  `validation`                         is the reading evidence, or has its sensor failed?
2  `expected`                           what should it have been, and how sure is that?
3  `statistics`, `relations`, `scatter` what has the difference done, over several horizons?
4  `limits`, `excursions`               is that more than the plant does in health?
5  `isolation`                          who moved?
6  `review`, `failures`, `changes`      which change is it part of, and how does that end?
7  `probation`                          is a new one news, or a spike or part of a repair?
=  ===================================  ==========================================================

`reference` keeps what counts as normal, and `fit` makes the model from that alone. `verdicts` are
what operators say of a change. Every constant is in `tuning`.
"""

from stillwatch_engine.drift.description import ReferenceView, SensorView, describe
from stillwatch_engine.drift.detector import Detector, Judgement
from stillwatch_engine.drift.fit import Fit, Model

__all__ = ["Detector", "Fit", "Judgement", "Model", "ReferenceView", "SensorView", "describe"]
