"""Partition Markov models of sensor data, and the dissimilarity d_α between them.

The method is described in docs/methods/dissimilarity.md.
"""

from stillwatch_engine.markov.comparison import PAST, Comparison
from stillwatch_engine.markov.counts import Counts, count, default_order, transitions
from stillwatch_engine.markov.dissimilarity import Dissimilarity, dissimilarity
from stillwatch_engine.markov.partition import Partition, fit
from stillwatch_engine.markov.significance import Sample, p_value
from stillwatch_engine.markov.study import Series, Study, study
from stillwatch_engine.markov.symbols import choose_sensors, cut_points, symbolise
from stillwatch_engine.markov.windows import Windows

__all__ = [
    "PAST",
    "Comparison",
    "Counts",
    "Dissimilarity",
    "Partition",
    "Sample",
    "Series",
    "Study",
    "Windows",
    "choose_sensors",
    "count",
    "cut_points",
    "default_order",
    "dissimilarity",
    "fit",
    "p_value",
    "study",
    "symbolise",
    "transitions",
]
