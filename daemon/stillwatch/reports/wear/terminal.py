"""A wear study for the terminal."""

from stillwatch.reports.console import bullets, make_console, plain, table
from stillwatch.reports.wear.summary import WearSummary
from stillwatch.reports.wear.tables import cluster_rows, left_out, path_rows

_MOST_PATHS = 50


def show(summary: WearSummary) -> None:
    console = make_console()
    for headings, *rows in (cluster_rows(summary), path_rows(summary, _MOST_PATHS)):
        console.print(table(headings, rows), "")
    console.print(plain(summary.headline), style="bold")
    console.print(bullets(summary.findings))
    remarks = summary.cautions + left_out(summary, _MOST_PATHS)
    if tuning := summary.tuning:
        at = tuning.values.index(tuning.chosen)
        remarks.append(
            f"Published method, {tuning.parameter} {tuning.chosen:.4g}: homogeneity"
            f" {tuning.homogeneity[at]:.2f}, normalised likelihood"
            f" {tuning.normalised_likelihood[at]:.2f}."
        )
    console.print(bullets(remarks), style="dim")
