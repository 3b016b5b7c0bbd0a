"""Wear: clustering errors, the honesty of the intervals, real data, and speed beside surpyval.

    python benchmarks/wear.py DATA [--quick] [--only PART,PART]

The parts are clusters, counts, covariates, live, files, real and speed. DATA holds
wear/gaas-laser.csv and wear/alloy-a.csv.
"""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from stillwatch_engine.wear import Tracker, local
from stillwatch_engine.wear.gamma import Increments
from stillwatch_engine.wear.paths import Paths
from stillwatch_engine.wear.study import study
from support.wear import DAY, drain, fouling, observe, paper_paths, row_of, settings_for

SLOW = (12.5, 1.25)
HARD, EASY = [(18, 1.5), SLOW], [(24.5, 1.75), SLOW]
MINUTE_CASES = {
    "white noise": {},
    "heavy white noise": {"white": 0.15},
    "coloured noise": {"coloured": 0.03},
    "heavy, slow coloured noise": {"coloured": 0.06, "memory": 720},
    "falling": {"falling": True, "coloured": 0.015},
    "accelerating": {"bend": 2.0, "coloured": 0.015},
    "jumpy growth": {"shape": 12},
    "steady growth": {"shape": 600, "coloured": 0.015},
    "cycles differ in pace": {"variety": 0.3, "coloured": 0.015},
    "cleaned at 80% of the limit": {"until": 0.8, "coloured": 0.015},
    "five-day cycles": {"days": 5, "coloured": 0.015, "memory": 120},
    "load moves level and pace": {"load": 0.35, "fast": 2.5, "coloured": 0.015},
}


def table(*heads):
    print(f"\n| {' | '.join(heads)} |\n|{' --- |' * len(heads)}")
    return lambda *cells: print(f"| {' | '.join(map(str, cells))} |", flush=True)


def default(paths, places, count=None):
    return study(paths, places, clusters=count).clustering


def error(found, labels):
    """The share of paths in the wrong cluster; paths in surplus clusters count as wrong."""
    return np.mean(found.labels != labels)


def clusters(arguments, rng):
    row = table("Error, % of 100 paths", "Hard case", "Easy case")
    radii = np.arange(0, 3.01, 0.25)
    results = {}
    for processes in (HARD, EASY):
        errors, curves = {}, []
        for _ in range(arguments.runs):
            paths, places, labels = paper_paths(rng, processes)
            steps = Increments.of(*paths.steps())

            def paper(reach, size, steps=steps, places=places):
                return local.classify(steps, local.neighbourhoods(steps, places, reach, size), 2)

            curves.append([error(paper("radius", radius), labels) for radius in radii])
            for name, found in {
                "paper's method, 32 neighbours": paper("neighbours", 32),
                "paper's method, radius chosen": local.tune(steps, places, 2, "radius")[0],
                "default, K chosen": default(paths, places),
            }.items():
                errors.setdefault(name, []).append(error(found, labels))
        curve = 100 * np.mean(curves, axis=0)
        printed = 1.75 if processes is HARD else 0.75
        cells = {
            "paper's method, no covariates": f"{curve[0]:.1f}",
            "paper's method, its radius": f"{curve[radii == printed][0]:.1f} at {printed}",
            "paper's method, best radius": f"{curve.min():.1f} at {radii[curve.argmin()]}",
        } | {name: f"{100 * np.mean(values):.1f}" for name, values in errors.items()}
        for name, cell in cells.items():
            results.setdefault(name, []).append(cell)
    for name, cells in results.items():
        row(name, *cells)


def counts(arguments, rng):
    row = table("True K", "Chosen rightly, %")
    cases = {"1": [SLOW], "2, hard": HARD, "2, easy": EASY, "3": [(32, 2), (21, 1.6), SLOW]}
    for name, processes in cases.items():
        chosen = [
            len(default(*paper_paths(rng, processes)[:2]).pace) for _ in range(arguments.runs)
        ]
        row(name, f"{100 * np.mean(np.array(chosen) == len(processes)):.1f}")


def covariates(arguments, rng):
    row = table("Covariates: error, %", "Hard, K = 2", "Hard, K chosen", "Easy, K chosen")
    changes = {
        "ignored": lambda places, noise: places[:, :0],
        "irrelevant": lambda places, noise: noise[:, :2],
        "one scaled by 1,000": lambda places, noise: places * [1, 1000],
        "two relevant, three irrelevant": lambda places, noise: np.hstack([places, noise]),
    }
    runs = [
        (paper_paths(rng, HARD), paper_paths(rng, EASY), rng.uniform(0, 10, (100, 3)))
        for _ in range(arguments.runs)
    ]
    for name, change in changes.items():
        errors = [
            [
                error(default(paths, change(places, noise), count), labels)
                for (paths, places, labels), count in ((hard, 2), (hard, None), (easy, None))
            ]
            for hard, easy, noise in runs
        ]
        row(name, *(f"{100 * value:.1f}" for value in np.mean(errors, axis=0)))


def scores(runs):
    """Coverage, early misses and the median's error, from rows of p05, p50, p95 and the truth."""
    p05, p50, p95, true = np.transpose(runs)
    early, late, errors = np.mean([true < p05, true > p95, abs(p50 - true) / 86400], axis=1)
    return f"{100 * (1 - early - late):.1f}", f"{100 * early:.1f}", f"{errors:.2f}"


def minute_cases(arguments):
    return [(name, case) for name, case in MINUTE_CASES.items() if arguments.case in name]


def live(arguments, rng):
    """Every forecast in the first cycle, and in the one after eight finished cycles."""
    row = table(
        "Live tracker", "Covered, %", "Sooner than p05, %", "Error, days",
        "First cycle covered, %", "Cleanings missed", "False cleanings",
    )  # fmt: skip
    for name, case in minute_cases(arguments):
        firsts, lasts, missed, false = [], [], 0, 0
        for _ in range(arguments.runs):
            unit = fouling(rng, 9, **case)
            tracker = Tracker.create(settings_for(limit=50.0 if "falling" in case else 150.0), 0)
            tracker.update(observe(unit))
            while job := tracker.next_job():
                at = row_of(job.time) - 1
                if not job.refit and unit.cleanings[0] < at < unit.cleanings[-1]:
                    tracker.finish(replace(job.last, refitted=False))  # a forecast not scored
                    continue
                outcome = job.run()
                tracker.finish(outcome)
                life = outcome.readings[0].life
                # A cleaning is recognised within twelve hours.
                last = at >= unit.cleanings[-1] + DAY // 2
                if life and unit.running[at] and (last or at < unit.cleanings[0]):
                    (lasts if last else firsts).append([*vars(life).values(), unit.life[at]])
            found = np.array([row_of(at) for at in tracker.describe().units["column-1"].cleanings])
            near = abs(found[:, None] - unit.cleanings) <= 120
            missed, false = missed + (~near.any(0)).sum(), false + (~near.any(1)).sum()
        row(name, *scores(lasts), scores(firsts)[0], missed, false)


def files(arguments, rng):
    """Eight finished cycles and a ninth, cut at a random point, as one table of minute readings."""
    row = table("`wear` command", "Covered, %", "Sooner than p05, %", "Error, days")
    for name, case in minute_cases(arguments):
        if "load" in case:
            continue
        runs = []
        for _ in range(arguments.runs):
            unit = fouling(rng, 9, stop=0, **case)
            ends = np.array([*unit.cleanings, len(unit.value)])
            rows = np.arange(int(ends[-2] + rng.uniform(0.05, 0.95) * (ends[-1] - ends[-2])))
            paths = Paths(ends.searchsorted(rows, "right"), 60.0 * rows, unit.value[rows])
            lives = study(paths, np.empty((9, 0)), limit=50 if "falling" in case else 150).lives
            runs.append([*lives[-1], unit.life[rows[-1]]])
        row(name, *scores(runs))


def read_paths(file):
    number, times, levels = np.loadtxt(file, delimiter=",", skiprows=1).T
    names, path = np.unique(number, return_inverse=True)
    return names.astype(int), Paths(path, times, levels)


def real(arguments, rng):
    """Each path that reached the limit is cut at each reading in turn; the others stay whole."""
    row = table("Leaving one out", "Forecasts", "Covered, %", "Error, % of life", "Age alone")
    for file, limit in (("gaas-laser", 10), ("gaas-laser", 6), ("alloy-a", 1.6)):
        paths = read_paths(arguments.data / f"wear/{file}.csv")[1]
        courses = [paths.one(path) for path in range(len(paths))]
        ends = np.array([np.interp(limit, *course[::-1], right=np.nan) for course in courses])
        # Age alone knows the others' lives, those still running by their own straight line.
        lines = [time[-1] * (limit - level[0]) / (level[-1] - level[0]) for time, level in courses]
        ages = np.where(np.isnan(ends), lines, ends)
        results = []
        for path in np.flatnonzero(~np.isnan(ends)):
            for now in courses[path][0][(courses[path][0] > 0) & (courses[path][0] < ends[path])]:
                kept = (paths.path != path) | (paths.time <= now)
                cut = Paths(paths.path[kept], paths.time[kept], paths.level[kept])
                p05, p50, p95 = study(cut, np.empty((len(cut), 0)), limit=limit).lives[path] + now
                others = np.delete(ages, path)
                by_age = np.median(others[others > now]) if (others > now).any() else now
                misses = abs(np.array([p50, by_age]) / ends[path] - 1)
                results.append([p05 <= ends[path] <= p95, *misses])
        cells = (f"{100 * value:.1f}" for value in np.mean(results, axis=0))
        row(f"{file}, limit {limit}", len(results), *cells)

    names, paths = read_paths(arguments.data / "wear/gaas-laser.csv")
    one, best = (study(paths, np.empty((len(paths), 0)), clusters=k).clustering for k in (1, None))
    print(
        f"\nLasers as one process: shape {one.shape[0]:.6f}, rate {one.shape[0] / one.pace[0]:.3f}."
    )
    print(f"{len(best.pace)} clusters are chosen; the fast one is {names[best.labels == 1]}.")


def cpu_time(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def speed(arguments, rng):
    from surpyval.degradation import GammaProcess

    row = table(
        "Paths of 4 steps", "One process, ms", "surpyval, ms", "Whole analysis, s", "µs a path"
    )
    for count in (100, 1000, 10_000, 100_000)[: 3 if arguments.quick else 4]:
        paths, places, _ = paper_paths(rng, HARD, count)

        def ours(paths=paths):
            return Increments.of(*paths.steps()).fit(np.ones(len(paths)))

        def theirs(paths=paths):
            return GammaProcess.fit(paths.time, paths.level, paths.path, threshold=100)

        def whole(paths=paths, places=places):
            return study(paths, places, limit=100)

        peer = "not run"
        if count <= 10_000:
            assert np.isclose(ours()[0], theirs().alpha, rtol=1e-3)
            peer = f"{1e3 * cpu_time(theirs, 3):.1f}"
        seconds = cpu_time(whole, 1)
        own = f"{1e3 * cpu_time(ours, 5):.2f}"
        row(f"{count:,}", own, peer, f"{seconds:.2f}", f"{1e6 * seconds / count:.0f}")

    row = table("Live tracker, a year of two columns", "CPU")
    case = MINUTE_CASES["load moves level and pace"]
    year = observe(fouling(rng, 16, **case), fouling(rng, 16, **case))[: 365 * DAY]
    tracker, single = Tracker.create(settings_for(2), 0), Tracker.create(settings_for(2), 0)
    batches = [year[start : start + 20_000] for start in range(0, len(year), 20_000)]
    rows = [year[start : start + 1] for start in range(6000)]
    seconds = cpu_time(lambda: [tracker.update(batch) for batch in batches], 1)
    row("a row in a batch", f"{1e9 * seconds / len(year):.0f} ns")
    seconds = cpu_time(lambda: [single.update(each) for each in rows], 1)
    row("a single row", f"{1e6 * seconds / len(rows):.0f} µs")
    row("all refits and forecasts", f"{cpu_time(lambda: drain(tracker), 1):.1f} s")


def main():
    parts = {
        part.__name__: part for part in (clusters, counts, covariates, live, files, real, speed)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true", help="20 simulations a case, not 200")
    parser.add_argument("--runs", type=int, help="simulations a case")
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--case", default="", help="only minute-data cases with this in their name")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.runs = arguments.runs or (20 if arguments.quick else 200)
    for name in arguments.only.split(","):
        parts[name](arguments, np.random.default_rng(arguments.seed))


if __name__ == "__main__":
    main()
