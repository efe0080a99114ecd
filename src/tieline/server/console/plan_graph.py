"""Drawing a plan as `git log --graph` draws history: a row for each item, and lines down to those that depend on it.

Rows keep every title readable, however many items there are and however narrow the screen is.
"""

from dataclasses import dataclass, field

from tieline.core.console.plans import Step

TRACK = 20
"""The distance between two lines. A row is 40 high, and is stretched to fit its text."""

COLOURS = 5


@dataclass
class Row:
    step: Step
    x: int
    """Of the item's dot."""
    paths: dict[int, str] = field(default_factory=dict)
    """By colour."""

    def draw(self, colour: int, path: str) -> None:
        self.paths[colour] = self.paths.get(colour, "") + path


@dataclass
class Drawing:
    width: int
    rows: list[Row]


@dataclass
class _Line:
    to: set[int]
    """The rows that it has yet to reach."""
    colour: int


def draw(steps: list[Step]) -> Drawing:
    """Items that are needed by the same rows further down share one line."""
    needed_by = [set[int]() for _ in steps]
    for place, step in enumerate(steps):
        for each in step.after:
            needed_by[each].add(place)

    lines: dict[int, _Line] = {}
    rows, widest, begun = [], 0, 0
    for place, step in enumerate(steps):
        arriving = {x: line for x, line in lines.items() if place in line.to}
        for line in arriving.values():
            line.to.remove(place)
        lines = {x: line for x, line in lines.items() if line.to}
        ending = sorted(arriving.keys() - lines.keys())
        row = Row(step, ending[0] if ending else _first_free(lines))
        for x, line in lines.items():
            row.draw(line.colour, f"M{x} 0V40")
        for x, line in arriving.items():
            row.draw(line.colour, f"M{x} 0V20" if x == row.x else f"M{x} 0Q{x} 20 {_toward(x, row.x)} 20H{row.x}")

        if (shared := next((x for x, line in lines.items() if line.to == needed_by[place]), None)) is not None:
            row.draw(lines[shared].colour, f"M{row.x} 20Q{row.x} 31 {_toward(row.x, shared)} 31")
            row.draw(lines[shared].colour, f"H{_toward(shared, row.x)}Q{shared} 31 {shared} 40")
        elif needed_by[place]:
            lines[row.x] = _Line(needed_by[place], arriving[row.x].colour if ending else begun % COLOURS)
            begun += not ending
            row.draw(lines[row.x].colour, f"M{row.x} 20V40")
        widest = max(widest, row.x)
        rows.append(row)
    return Drawing(widest + TRACK // 2, rows)


def _first_free(lines: dict[int, _Line]) -> int:
    return next(x for x in range(TRACK // 2, (len(lines) + 1) * TRACK, TRACK) if x not in lines)


def _toward(x: int, other: int) -> int:
    return x + (TRACK if other > x else -TRACK) // 2
