"""Takes an analysis past the samples on which it raises, and loses it no others."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from stillwatch_engine.sampling.observations import Observations

MOST_TRIES = 200  # that may fail in one batch; after that, a part that fails is skipped whole

Made = TypeVar("Made")
Update: TypeAlias = Callable[[Observations], Made]


@dataclass(frozen=True)
class Skipped:
    analysis: str
    first: int  # index
    last: int
    samples: int
    error: Exception


def guarded(
    name: str, analysis: object, update: Update[Made], seen: Observations, skipped: list[Skipped]
) -> list[tuple[slice, Made]]:
    """What ``update``, a method of ``analysis``, made of each part of the rows that it took.

    After a failure the analysis is put back as it was, and given each half of that part in turn.
    """
    made, parts, failures = [], [slice(0, len(seen))], 0
    while parts:
        part, before = parts.pop(), deepcopy(vars(analysis))
        try:
            made.append((part, update(seen[part])))
        except Exception as error:
            vars(analysis).update(before)
            index, middle, failures = seen.index[part], (part.start + part.stop) // 2, failures + 1
            if len(index) > 1 and failures < MOST_TRIES:
                parts += slice(middle, part.stop), slice(part.start, middle)
            else:
                skipped.append(Skipped(name, int(index.min()), int(index.max()), len(index), error))
    return made
