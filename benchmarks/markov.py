"""The partition fit beside a NumPy peer, the p-value's level and power, and the time of `compare`.

python benchmarks/markov.py [fit] [level] [live] [process]
"""

import pickle
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

from stillwatch.demo.plant import Scenario, simulate
from stillwatch_engine.markov import Sample, Windows, count, cut_points, fit, p_value, symbolise
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import Settings

PAPER_ROWS = 44_643
WEEK = 10_080
MEMORY = np.array([0.995, 0.99, 0.99, 0.98, 0.97])  # predictive ability near the paper's


def wander(rng, rows, memory=MEMORY):
    noise = rng.normal(size=(5, rows + 3000))
    series = zip(np.broadcast_to(memory, 5), noise, strict=True)
    return np.column_stack([lfilter([np.sqrt(1 - m * m)], [1, -m], x)[3000:] for m, x in series])


def symbols(values):
    return symbolise(values, cut_points(values))


def best_of(runs, work):
    seconds = []
    for _ in range(runs):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def numpy_greedy(counts, alpha=2.0):
    """Merges the cheapest pair and updates one row of losses, until BIC stops gaining."""
    contexts, row = np.unique(counts.codes >> counts.bits, return_inverse=True)
    table = np.zeros((len(contexts), counts.alphabet))
    table[row, counts.codes % counts.alphabet] = counts.times
    cost = (counts.alphabet - 1) / alpha * np.log(counts.n)

    def likelihood(rows):
        sizes = rows.sum(axis=-1)
        return (rows * np.log(np.maximum(rows, 1))).sum(axis=-1) - sizes * np.log(sizes)

    own, alive = likelihood(table), np.ones(len(table), bool)
    losses = np.full((len(table), len(table)), np.inf)
    for i in range(1, len(table)):
        losses[i, :i] = losses[:i, i] = own[i] + own[:i] - likelihood(table[:i] + table[i])
    while True:
        i, j = divmod(losses.argmin(), len(table))
        if losses[i, j] >= cost:
            return own[alive].sum() - alive.sum() * cost
        table[i] += table[j]
        own[i], alive[j] = likelihood(table[i]), False
        losses[j] = losses[:, j] = np.inf
        merged = own[i] + own[alive] - likelihood(table[alive] + table[i])
        losses[i, alive] = losses[alive, i] = merged
        losses[i, i] = np.inf


def fits():
    print("| Sample | Contexts | Fit, ms | NumPy, ms | Ratio | BIC | NumPy's BIC |")
    print("| --- |" + " ---: |" * 6)
    rng = np.random.default_rng(1)
    cases = {
        "a day, order 2": (1440, MEMORY, 2),
        "the paper's half, order 2": (PAPER_ROWS // 2, MEMORY, 2),
        "the same, fast sensors": (PAPER_ROWS // 2, 0.8, 2),
        "ten times the paper's half, order 3": (5 * PAPER_ROWS, MEMORY, 3),
    }
    for name, (rows, memory, order) in cases.items():
        counts = count(symbols(wander(rng, rows, memory)), 5, order)
        ours, model = best_of(7, lambda counts=counts: fit(counts))
        theirs, bic = best_of(3 if order == 2 else 1, lambda counts=counts: numpy_greedy(counts))
        print(
            f"| {name} | {len(model.contexts):,} | {1e3 * ours:.1f} | {1e3 * theirs:,.0f} "
            f"| {theirs / ours:.0f}x | {model.bic:,.0f} | {bic:,.0f} |"
        )


def rejections(pairs, rows, feed, faster):
    """The shares rejected at 5%, for samples from the same times and from different times."""
    rng, index, found = np.random.default_rng(2), np.arange(2 * rows), []
    daily = np.sin(2 * np.pi * index / 1440)[:, None]
    for seed in range(pairs):
        shared = feed * (wander(rng, 2 * rows, 0.998) + 0.7 * daily)
        a, b = (symbols(shared + wander(rng, 2 * rows, MEMORY**speed)) for speed in (1, faster))
        first = Sample.of(a[:rows], 5, 2)
        seconds = Sample.of(b[:rows], 5, 2), Sample.of(b[rows:], 5, 2, index[rows:])
        found.append([p_value(first, s, fit(first.counts + s.counts), 199, seed) for s in seconds])
    return np.mean(np.array(found) <= 0.05, axis=0)


def levels():
    print("| Rows | Feed | Second process | Pairs | Rejected, same times | Different times |")
    print("| ---: | --- | --- |" + " ---: |" * 3)
    for rows in (WEEK, PAPER_ROWS // 2):
        for feed in (0, 1):
            for pairs, faster in ((400, 1), (100, 2), (100, 4)):
                same, other = rejections(pairs, rows, feed, faster)
                second = "equal" if faster == 1 else f"{faster}x as fast"
                shared = "shared" if feed else "none"
                print(f"| {rows:,} | {shared} | {second} | {pairs} | {same:.1%} | {other:.1%} |")


def live():
    rng, rows = np.random.default_rng(3), 20 * WEEK
    values = np.stack([wander(rng, rows), wander(rng, rows)], axis=1)
    on, none = np.ones((rows, 2), bool), np.zeros((rows, 2, 0))
    data = Observations(np.arange(rows), on, on, values, np.isfinite(values), none, none)
    windows = Windows.create(Settings(("a", "b"), tuple("vwxyz"), 60.0, WEEK))
    windows.update(data[: 2 * WEEK])
    batch, singles = data[2 * WEEK : -2000], [data[r : r + 1] for r in range(rows - 2000, rows)]
    in_batch = best_of(1, lambda: windows.update(batch))[0] / batch.sensors.size
    alone = best_of(1, lambda: [windows.update(row) for row in singles])[0] / len(singles)
    copying, comparisons = best_of(5, windows.comparisons)
    measuring = best_of(3, lambda: [comparison.measure() for comparison in comparisons])[0]
    print("| Live windows of two columns | |\n| --- | ---: |")
    print(f"| a reading, in batches | {1e9 * in_batch:.0f} ns |")
    print(f"| a single row | {1e6 * alone:.0f} µs |")
    print(f"| copying out all six comparisons | {1e3 * copying:.1f} ms |")
    print(f"| measuring them | {1e3 * measuring:.0f} ms |")
    print(f"| state of a unit | {len(pickle.dumps(windows)) / 2e3:.0f} kB |")


def processes():
    def run(arguments):
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "stillwatch", *arguments], check=True, capture_output=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return sum(after[:2]) - sum(before[:2]), time.perf_counter() - start

    print("| `compare`, 2 files of 5 sensors | Output | CPU, s | Wall, s |")
    print("| --- | --- | ---: | ---: |")
    for rows in (PAPER_ROWS, 10 * PAPER_ROWS):
        values = simulate(Scenario(days=rows // 1440 + 1, seed=1)).values[:rows, :, :5]
        times = np.datetime64("2026-01-01", "ms") + np.arange(rows) * np.timedelta64(1, "m")
        with tempfile.TemporaryDirectory() as folder:
            files = [f"{folder}/column-{unit + 1}.csv" for unit in range(2)]
            for unit, file in enumerate(files):
                frame = pl.DataFrame(
                    {"time": times} | dict(zip("vwxyz", values[:, unit].T, strict=True))
                )
                frame.write_csv(file, datetime_format="%Y-%m-%dT%H:%M:%SZ", float_precision=3)
            for flags in (["--json"], ["--html", str(Path(folder, "report.html"))]):
                cpu, wall = min(run(["compare", *files, *flags]) for _ in range(3))
                print(f"| {rows:,} rows | `{flags[0]}` | {cpu:.2f} | {wall:.2f} |")


if __name__ == "__main__":
    parts = {"fit": fits, "level": levels, "live": live, "process": processes}
    for part in [name for name in sys.argv[1:] if name in parts] or parts:
        parts[part]()
        print()
