"""Laying out who waits on whom: a drawing for each connected group, with arrows that run left to right."""

from collections import defaultdict
from dataclasses import dataclass

from tieline.contract.text import one_line
from tieline.core.console_now import Party, Wait

HEIGHT = 28
ROW = 40
GAP = 76
MARGIN = 4
NAME_CHARS = 20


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
    label_at: tuple[int, int]


@dataclass
class Drawing:
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]


def draw(waits: list[Wait]) -> list[Drawing]:
    """The groups that need a person come first."""
    groups = _groups(waits)
    groups.sort(key=lambda group: not any(each.circular or each.on.state in ("person", "offline") for each in group))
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
    onward, depths = defaultdict(list), {}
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
    depths = _depths(waits)
    columns = [[key for key in parties if depths[key] == depth] for depth in range(max(depths.values()) + 1)]
    rows, heights = max(map(len, columns)), dict[str, int]()
    for column in columns:
        # Each party stands as near as it can to those that it waits on, which keeps arrows from crossing.
        column.sort(key=lambda key: min((heights.get(w.on.key, 0) for w in waits if w.waiter.key == key), default=0))
        heights |= {key: MARGIN + (2 * row + rows - len(column)) * ROW // 2 for row, key in enumerate(column)}

    boxes, x = {}, MARGIN
    for column in reversed(columns):
        labels = {key: one_line(parties[key].name, NAME_CHARS) for key in column}
        width = 42 + round(7.2 * max(map(_letters, labels.values())))
        boxes |= {key: Box(parties[key], label, x, heights[key], width) for key, label in labels.items()}
        x += width + GAP

    bottom, arrows = MARGIN + (rows - 1) * ROW + HEIGHT, []
    detours = [wait for wait in waits if depths[wait.waiter.key] - depths[wait.on.key] != 1]
    for wait in waits:
        start, end = boxes[wait.waiter.key], boxes[wait.on.key]
        if wait in detours:
            arrows.append(_below(wait, start, end, bottom + 18 * (1 + detours.index(wait))))
        else:
            arrows.append(_across(wait, start, end))
    return Drawing(
        x - GAP + MARGIN, bottom + MARGIN + (18 * len(detours) + 6 if detours else 0), [*boxes.values()], arrows
    )


def _letters(label: str) -> int:
    return sum(2 if letter > "\u2e7f" else 1 for letter in label)


def _across(wait: Wait, start: Box, end: Box) -> Arrow:
    x1, y1, x2, y2 = start.x + start.width, start.y + HEIGHT // 2, end.x - 2, end.y + HEIGHT // 2
    bend = x2 - 22
    path = f"M{x1} {y1}H{x1 + 30}C{bend + 4} {y1} {bend - 4} {y2} {x2 - 6} {y2}"
    return Arrow(wait, path, f"M{x2} {y2}l-7 -4v8z", (x1 + 6, y1 - 5))


def _below(wait: Wait, start: Box, end: Box, level: int) -> Arrow:
    """An arrow that runs back, or past a column, goes round underneath."""
    x1, y1, x2, y2 = start.x + start.width // 2 + 8, start.y + HEIGHT, end.x + end.width // 2 - 8, end.y + HEIGHT + 2
    turn = 8 if x2 > x1 else -8
    path = f"M{x1} {y1}V{level - 8}q0 8 {turn} 8H{x2 - turn}q{turn} 0 {turn} -8V{y2 + 5}"
    return Arrow(wait, path, f"M{x2} {y2}l-4 7h8z", ((x1 + x2) // 2 - 10, level - 5))
