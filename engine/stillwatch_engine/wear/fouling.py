"""How fouled each unit is at each sample: the slow change that drift is judged around."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Singles
from stillwatch_engine.settings import HOUR, Settings
from stillwatch_engine.smoothing import RunningMeans
from stillwatch_engine.wear.cleanings import RUNNING_DROP, STOPPED_DROP

FOLLOWS = 8 * HOUR  # what changes faster than this is no fouling
BEFORE_A_WASH = 2 * HOUR
NEAR_CLEAN, WILD = 0.25, 9  # spans from clean to limit


@dataclass
class Fouling:
    recent: RunningMeans
    level: RunningMeans

    @classmethod
    def create(cls, settings: Settings) -> Self:
        shape = len(settings.units), len(settings.indicators)
        before, follows = (max(it / settings.period, 12) for it in (BEFORE_A_WASH, FOLLOWS))
        return cls(RunningMeans.create([2, before], *shape), RunningMeans.create([follows], *shape))

    def follow(
        self, levels: Floats, clean: Floats, span: Floats, resumed: Bools
    ) -> tuple[Singles, Bools]:
        """The slow part of ``levels`` [U, W, n], from 0 (``clean``) to 1 (a ``span`` further), and
        the rows [U, n] that follow a cleaning. ``resumed`` are the first rows after a stop.
        """
        clean, span = clean[..., None], span[..., None]
        sound = np.where(np.abs(levels - clean) < WILD * np.abs(span), levels, np.nan)
        now, before = (self.recent.add(sound, np.zeros_like(resumed))[0] - clean) / span
        washed = (before - now > RUNNING_DROP) & (np.abs(now) < NEAR_CLEAN)
        fell = before - (sound - clean) / span > STOPPED_DROP
        cleaned = (washed | (resumed[:, None] & fell)).any(axis=1)
        return ((self.level.add(sound, cleaned)[0][0] - clean) / span).astype(np.float32), cleaned
