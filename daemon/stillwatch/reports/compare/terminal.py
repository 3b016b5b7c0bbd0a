"""A comparison for the terminal: the paper's tables and dendrogram, then the verdict."""

from rich.table import Table

from stillwatch.reports.compare.summary import CompareSummary, PairSummary
from stillwatch.reports.console import bullets, make_console, plain, table
from stillwatch_engine.markov.dendrogram import Branch

_DENDROGRAM_WIDTH = 40
_ACROSS = 6  # samples side by side in one table


def show(summary: CompareSummary) -> None:
    console = make_console()

    def section(title: str, *parts: Table | str) -> None:
        console.print(plain(title), style="bold")
        for part in parts:
            console.print(plain(part) if isinstance(part, str) else part)
        console.print()

    section("Predictive ability of each sample's model", _samples(summary), *summary.model_notes())
    legend = "* differs beyond chance; pairs that differ in both unit and time are not judged."
    section("Dissimilarity d_α (pooled)", *_matrix(summary), legend)
    section("Dendrogram", *dendrogram_lines(summary))
    section("Sensors: median, and how often it is crossed", *_sensors(summary))
    verdict = summary.verdict
    section(f"Verdict: {verdict.headline}", bullets(verdict.findings + verdict.advice))
    console.print(bullets(verdict.cautions), style="dim")


def dendrogram_lines(summary: CompareSummary) -> list[str]:
    """The tree on its side, with branches as long as their d_α, above a scale."""
    tree = summary.dendrogram
    canvas = [[" "] * (_DENDROGRAM_WIDTH + 2 * len(tree.leaves)) for _ in tree.leaves]
    scale = _DENDROGRAM_WIDTH / (tree.height or 1)

    def draw(branch: Branch) -> tuple[int, int]:
        """Returns the row and column of the branch's joint. Its stem goes on from its top row."""
        if not branch.children:
            return tree.leaves.index(branch.leaves[0]), -1
        (top, top_x), (bottom, bottom_x) = map(draw, branch.children)
        x = max(round(branch.height * scale), top_x + 1, bottom_x + 1)
        canvas[top][top_x + 1 : x + 1] = "─" * (x - top_x - 1) + ("┐" if branch is tree else "┬")
        canvas[bottom][bottom_x + 1 : x + 1] = "─" * (x - bottom_x - 1) + "┘"
        for row in canvas[top + 1 : bottom]:
            row[x] = "│"
        return top, x

    draw(tree)
    names = [summary.samples[leaf].name for leaf in tree.leaves]
    width = max(map(len, names))
    axis = f"{'d_α':>{width}} 0{tree.height:>{_DENDROGRAM_WIDTH + 2}.3f}"
    rows = (f"{name:>{width}} {''.join(row)}" for name, row in zip(names, canvas, strict=True))
    return [*map(str.rstrip, rows), axis]


def _samples(summary: CompareSummary) -> Table:
    rows = [
        [
            name,
            f"{it.start:%Y-%m-%d %H:%M}" if it.start else "–",
            *(f"{it.n:,}", str(it.parts), f"{it.bic:,.0f}", f"{it.predictive_ability:.3f}"),
        ]
        for name, it in zip(_numbered(summary), summary.samples, strict=True)
    ]
    return table(["Sample", "From (UTC)", "Rows", "Parts", "BIC", "Predicted"], rows)


def _matrix(summary: CompareSummary) -> list[Table]:
    def cell(pair: PairSummary | None) -> str:
        if pair is None:
            return "0 "
        return f"{pair.d_pooled:.4f}{'*' if pair.differs else ' '}\np {pair.p_value:.2g} "

    cells = [list(map(cell, row)) for row in summary.matrix()]
    return _by_sample("Sample", _numbered(summary), cells)


def _numbered(summary: CompareSummary) -> list[str]:
    return [f"{number:<2} {it.name}" for number, it in enumerate(summary.samples, 1)]


def _sensors(summary: CompareSummary) -> list[Table]:
    cells = [
        [
            f"{sensor.median:.5g}\n{summary.crossing_words(sensor).removeprefix('every ')}"
            for sensor in (sample.sensors[name] for sample in summary.samples)
        ]
        for name in summary.sensors
    ]
    return _by_sample("Sensor", summary.sensors, cells)


def _by_sample(title: str, names: list[str], cells: list[list[str]]) -> list[Table]:
    """Tables with a numbered column for each sample, as many as it takes to fit the screen."""
    numbers = [str(number + 1) for number in range(len(cells[0]))]
    return [
        table(
            [title, *numbers[at : at + _ACROSS]],
            [[name, *row[at : at + _ACROSS]] for name, row in zip(names, cells, strict=True)],
        )
        for at in range(0, len(numbers), _ACROSS)
    ]
