"""The two tables of a wear study, as text cells. The first row holds the headings."""

from stillwatch.model.formatting import UNKNOWN, number
from stillwatch.reports.wear.summary import WearSummary, most_urgent


def cluster_rows(summary: WearSummary) -> list[list[str]]:
    names = max((list(cluster.covariates) for cluster in summary.clusters), key=len)
    change = "Fall" if summary.direction == "falling" else "Growth"
    growth = f"{change} per {summary.time_unit or 'unit of time'}"
    return [
        ["Cluster", "Paths", growth, "Shape", "Rate", *names],
        *(
            [
                str(label),
                *map(number, (it.paths, it.growth, it.shape, it.rate)),
                *(number(it.covariates.get(name)) for name in names),
            ]
            for label, it in enumerate(summary.clusters)
        ),
    ]


def path_rows(summary: WearSummary, most: int) -> list[list[str]]:
    """The most urgent paths first."""
    unit = " (days)" if summary.time_unit else ""
    forecast = any(path.remaining_life for path in summary.paths)
    dated = any(path.due for path in summary.paths)
    rows = [["Path", "Cluster", "Probability", "Level"]]
    rows[0] += [f"Time left{unit}", "5%", "95%"] * forecast + ["Due (UTC)"] * dated
    for at in most_urgent(summary, most):
        path = summary.paths[at]
        row = [path.path, str(path.cluster), f"{path.probability:.0%}", number(path.level)]
        if (life := path.remaining_life) and life.p95 > 0 and not path.ended:
            row += [number(bound, 3) for bound in (life.p50, life.p05, life.p95)]
        elif forecast:
            row += ["ended" if life and life.p95 else "reached" if life else UNKNOWN, "", ""]
        rows.append(row + [f"{path.due:%Y-%m-%d %H:%M}" if path.due else ""] * dated)
    return rows


def left_out(summary: WearSummary, most: int) -> list[str]:
    more = len(summary.paths) - most
    return [f"{more:,} more paths are not listed; --json gives all."] if more > 0 else []
