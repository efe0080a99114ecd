"""Laying out who waits on whom: a drawing for each connected group, with arrows that run left to right."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from tieline.core.console.now import YOU, Party, Wait

HEIGHT = 28
ROW = 40
GAP = 80
MARGIN = 4
SIDESTEP = 14
NAME_CHARS = 24
WIDTHS = (280, 450, 600, 750)
"""Of a panel, as now.css tells them apart."""
TALLEST = 8 * ROW


@dataclass
class Box:
    party: Party
    label: str
    x: int
    y: int
    width: int


@dataclass
class Arrow:
    wait: Wait
    path: str
    tip: str
    label_at: tuple[int, int] | None


@dataclass
class Drawing:
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]

    @property
    def fits(self) -> int | None:
        """The narrowest panel in which it can be read. It may shrink a little."""
        return next((each for each in WIDTHS if self.width <= 1.1 * each and self.height <= TALLEST), None)

    @property
    def awaited(self) -> list[tuple[Party, list[Wait]]]:
        """The same as a list: each party with the waits for it, the person first."""
        found = defaultdict(list)
        for arrow in self.arrows:
            found[arrow.wait.on].append(arrow.wait)
        return sorted(found.items(), key=lambda each: (each[0].key != YOU, -len(each[1])))


def draw(waits: list[Wait]) -> list[Drawing]:
    """The groups that need a person come first."""
    groups = _groups(waits)
    groups.sort(key=lambda group: not any(each.circular or each.on.state in ("person", "offline") for each in group))
    groups.sort(key=lambda group: all(each.on.key != YOU for each in group))
    return [_drawing(group) for group in groups]


def _groups(waits: list[Wait]) -> list[list[Wait]]:
    groups: list[tuple[set[str], list[Wait]]] = []
    for wait in waits:
        ends = {wait.waiter.key, wait.on.key}
        joined = [group for group in groups if group[0] & ends]
        groups = [group for group in groups if not group[0] & ends]
        members = [each for _, its in joined for each in its]
        groups.append((ends.union(*(keys for keys, _ in joined)), [*members, wait]))
    return [members for _, members in groups]


def _depths(waits: list[Wait]) -> dict[str, int]:
    """How many waits lie between each party and the end of its chain. The wait that closes a circle does not count."""
    onward, depths = defaultdict(list), dict[str, int]()
    for wait in waits:
        onward[wait.waiter.key].append(wait.on.key)

    def depth(key: str) -> int:
        if key not in depths:
            depths[key] = -1
            depths[key] = 1 + max(map(depth, onward[key]), default=-1)
        return depths[key]

    for wait in waits:
        depth(wait.waiter.key)
    return depths


def _drawing(waits: list[Wait]) -> Drawing:
    parties = {party.key: party for wait in waits for party in (wait.waiter, wait.on)}
    depths, short = _depths(waits), _labels(parties)
    columns = [[key for key in parties if depths[key] == depth] for depth in range(max(depths.values()) + 1)]
    rows, heights = max(map(len, columns)), dict[str, int]()
    detours = [wait for wait in waits if depths[wait.waiter.key] - depths[wait.on.key] != 1]
    for column in columns:
        # Each party stands as near as it can to those that it waits on, which keeps arrows from crossing.
        column.sort(key=lambda key: min((heights.get(w.on.key, 0) for w in waits if w.waiter.key == key), default=0))
        # An arrow that goes round underneath would cross the labels of those below its start.
        column.sort(key=lambda key: any(each.waiter.key == key for each in detours))
        heights |= {key: MARGIN + (2 * row + rows - len(column)) * ROW // 2 for row, key in enumerate(column)}

    side = MARGIN + (SIDESTEP if rows > 1 and any(each.circular for each in waits) else 0)
    boxes, x = dict[str, Box](), side
    for column in reversed(columns):
        labels = {key: short[key] for key in column}
        width = 42 + round(7.2 * max(map(_letters, labels.values())))
        boxes |= {key: Box(parties[key], label, x, heights[key], width) for key, label in labels.items()}
        x += width + GAP

    bottom, arrows = MARGIN + (rows - 1) * ROW + HEIGHT, list[Arrow]()
    for wait in waits:
        start, end = boxes[wait.waiter.key], boxes[wait.on.key]
        if wait in detours:
            arrows.append(_below(wait, start, end, bottom + 18 * (1 + detours.index(wait)), [*boxes.values()]))
        else:
            fans_out = sum(each.waiter == wait.waiter and each not in detours for each in waits) > 1
            arrow = _across(wait, start, end, fans_out)
            taken = any(each.label_at == arrow.label_at for each in arrows)
            arrows.append(replace(arrow, label_at=None) if taken else arrow)
    return Drawing(
        x - GAP + side, bottom + MARGIN + (18 * len(detours) + 6 if detours else 0), [*boxes.values()], arrows
    )


def _labels(parties: dict[str, Party]) -> dict[str, str]:
    """A long name loses its middle, unless it would then look like another."""
    half = NAME_CHARS // 2
    names = {key: party.name for key, party in parties.items()}
    short = {
        key: f"{name[: half - 1]}…{name[-half:]}" if len(name) > NAME_CHARS else name for key, name in names.items()
    }
    alike = Counter(short.values())
    return {key: label if alike[label] == 1 else names[key] for key, label in short.items()}


def _letters(label: str) -> int:
    return sum(2 if letter > "\u2e7f" else 1 for letter in label)


def _across(wait: Wait, start: Box, end: Box, fans_out: bool) -> Arrow:
    """The label stands on the straight part, at the end that the arrow shares with no other."""
    x1, y1, x2, y2 = start.x + start.width, start.y + HEIGHT // 2, end.x - 2, end.y + HEIGHT // 2
    bend = x1 + (2 if fans_out else 38)
    path = f"M{x1} {y1}H{bend}C{bend + 18} {y1} {bend + 12} {y2} {bend + 30} {y2}H{x2 - 6}"
    return Arrow(wait, path, f"M{x2} {y2}l-7 -4v8z", (x2 - 46, y2 - 6) if fans_out else (x1 + 6, y1 - 6))


def _below(wait: Wait, start: Box, end: Box, level: int, boxes: list[Box]) -> Arrow:
    """An arrow that runs back, or past a column, goes round underneath: by a box's side if another stands below it."""

    def is_lowest(box: Box) -> bool:
        return not any(each.x == box.x and each.y > box.y for each in boxes)

    if is_lowest(start):
        x1 = start.x + start.width // 2 + 8
        first = f"M{x1} {start.y + HEIGHT}"
    else:
        x1 = start.x + start.width + SIDESTEP
        first = f"M{x1 - SIDESTEP - 2} {start.y + 21}H{x1 - 6}q6 0 6 6"
    if is_lowest(end):
        x2, y = end.x + end.width // 2 - 8, end.y + HEIGHT + 2
        last, tip = f"V{y + 5}", f"M{x2} {y}l-4 7h8z"
    else:
        x2, y = end.x - SIDESTEP, end.y + 21
        last, tip = f"V{y + 6}q0 -6 6 -6h2", f"M{end.x} {y}l-7 -4v8z"
    turn = 8 if x2 > x1 else -8
    path = f"{first}V{level - 8}q0 8 {turn} 8H{x2 - turn}q{turn} 0 {turn} -8{last}"
    return Arrow(wait, path, tip, ((x1 + x2) // 2 - 10, level - 5))
