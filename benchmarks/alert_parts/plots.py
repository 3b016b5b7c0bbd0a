"""A case's sensors, scores and alerts on one axis of rows."""

import re
from collections import Counter
from pathlib import Path

from matplotlib.figure import Figure

from alert_parts.cases import Case, Outcome

_MOST_SENSORS = 12


def draw(case: Case, outcome: Outcome, folder: Path) -> None:
    """Where there are many sensors, draw those that alerts name first."""
    settings, seen = case.settings, case.observations
    tags = {name: seen.sensors[:, :, place] for place, name in enumerate(settings.sensors)}
    blamed = Counter(sensor for alert in outcome.notices for sensor in alert.sensors[:1])
    chosen = sorted(tags, key=lambda name: -blamed[name])[:_MOST_SENSORS]
    panels = {name: series for name, series in tags.items() if name in chosen}
    panels |= {name: seen.conditions[:, :, place] for place, name in enumerate(settings.conditions)}
    panels |= outcome.scores

    figure = Figure(figsize=(16, 1 + 1.3 * len(panels)), layout="constrained")
    figure.suptitle(f"{case.name}: grey is learned; an alert is shaded on the sensors it names")
    axes = dict(zip(panels, figure.subplots(len(panels), sharex=True), strict=True))
    for name, axis in axes.items():
        for place, unit in enumerate(settings.units):
            axis.plot(panels[name][:, place], linewidth=0.5, label=unit)
        axis.set_ylabel(name, fontsize=8)
        axis.axvspan(0, case.learned, color="grey", alpha=0.12)
        if name in outcome.scores:
            axis.axhline(1, color="black", linewidth=0.6)
            axis.set_ylim(0, 3)
    for alert in outcome.notices:
        colour = f"C{settings.units.index(alert.unit)}" if alert.unit else "gold"
        for axis in (axes[name] for name in alert.sensors if name in axes):
            axis.axvspan(alert.row, alert.end, color=colour, alpha=0.2)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper")
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / (re.sub(r"\W+", "-", case.name) + ".png"), dpi=90)
