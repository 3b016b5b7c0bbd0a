"""What a run was asked for, and its Markdown."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from alert_parts.cases import Case, Outcome

PRODUCT = "stillwatch"
Method = Callable[[Case], Outcome]


@dataclass(frozen=True)
class Run:
    data: Path
    methods: dict[str, Method]
    simulators: tuple[str, ...]
    seed: int
    quick: bool
    verbose: bool
    fault_scale: float
    plots: Path | None

    @property
    def lone_methods(self) -> dict[str, Method]:
        """The methods that differ on a unit without a twin."""
        return {name: method for name, method in self.methods.items() if "twins" not in name}

    def note(self, method: str, case: Case, outcome: Outcome, faults: Iterable[object]) -> None:
        """List what stillwatch got wrong, and draw the case, if either was asked for."""
        lines = [f"- {case.name}: {fault}" for fault in faults] if method == PRODUCT else []
        if lines and self.verbose:
            print(*lines, sep="\n", flush=True)
            self.draw(case, outcome)

    def draw(self, case: Case, outcome: Outcome) -> None:
        if self.plots:
            from alert_parts.plots import draw

            draw(case, outcome, self.plots)


def heading(title: str, text: str) -> None:
    print(f"\n### {title}\n\n{text}\n", flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
