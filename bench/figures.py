"""The table of current figures in docs/reference/performance.md, and docs/reference/speed.svg."""

import math
from pathlib import Path
from typing import Any, NamedTuple

HEAD = "| case | ranks | limit | ms | ratio | target |\n|---|---|---|---|---|---|\n"


class Row(NamedTuple):
    name: str
    ranks: int
    target: float | None
    against_itself: bool


def read_rows(path: Path) -> list[Row]:
    rows = []
    for line in path.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            name, ranks, *rest = line.split()
            targets = [float(word) for word in rest if word != "self"]
            rows.append(Row(name, int(ranks), targets[0] if targets else None, "self" in rest))
    return rows


def three_digits(value: float) -> str:
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def line_of(row: Row, measurement: dict[str, Any]) -> str:
    ratio = three_digits(measurement["ratio"])
    if row.target and float(ratio) > row.target:
        ratio = f"**{ratio}**"
    cells = [f"`{row.name}`", row.ranks, measurement["limit"], three_digits(1e3 * measurement["seconds"]),
             ratio, f"{row.target:g}" if row.target else ""]
    return "| " + " | ".join(map(str, cells)) + " |\n"


def chart(bars: list[tuple[Row, float]]) -> str:
    """Bars from the limit, on a logarithmic scale, with a tick at each target."""
    step, top, height = 18, 50, 18 * len(bars) + 60

    def x(ratio: float) -> int:
        return round(350 + 50 * math.log2(min(max(ratio, 0.125), 128)))

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="18">Time over the limit; less is faster. '
        "A tick marks the target: orange misses it, and grey has none.</text>",
    ]
    for ratio in (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64):
        parts.append(f'<path d="M{x(ratio)} {top - 6}V{height - 8}" stroke="#ddd"/>'
                     f'<text x="{x(ratio)}" y="{top - 10}" text-anchor="middle">{ratio:g}</text>')
    for number, (row, ratio) in enumerate(bars):
        y = top + step * number
        colour, tick = "#8a8f98", ""
        if row.target:
            colour = "#d9730d" if ratio > row.target else "#3273a8"
            tick = f'<path d="M{x(row.target)} {y - 1}v16" stroke="black" stroke-width="2"/>'
        label = row.name + (f", {row.ranks} ranks" if row.ranks > 1 else "")
        parts.append(
            f'<text x="10" y="{y + 11}">{label}</text>'
            f'<path d="M{x(1)} {y + 7}H{x(ratio)}" stroke-width="12" stroke="{colour}"/>{tick}'
            f'<text x="750" y="{y + 11}" text-anchor="end">{three_digits(ratio)}</text>'
        )
    return "\n".join(parts) + "\n</svg>\n"


def table(rows: list[Row], measured: dict[tuple[str, int], dict[str, Any]]) -> str:
    return HEAD + "".join(line_of(row, measured[row[:2]]) for row in rows if row[:2] in measured)


def rewrite(docs: Path, rows: list[Row], measured: dict[tuple[str, int], dict[str, Any]]) -> None:
    """A row that was not measured stays as it is."""
    page = docs / "performance.md"
    before, rest = page.read_text(encoding="utf-8").split(HEAD)
    old_table, _, after = ("\n" + rest).partition("\n\n")
    cells = {line + "\n": line.split(" | ") for line in old_table.splitlines() if line}
    lines = {(parts[0].strip("|` "), int(parts[1])): line for line, parts in cells.items()}
    lines |= {row[:2]: line_of(row, measured[row[:2]]) for row in rows if row[:2] in measured}
    shown = [(row, lines[row[:2]]) for row in rows if row[:2] in lines]
    page.write_text(before + HEAD + "".join(line for _, line in shown) + "\n" + after, encoding="utf-8")
    bars = [(row, float(line.split(" | ")[4].strip("*"))) for row, line in shown if not row.against_itself]
    (docs / "speed.svg").write_text(chart(bars), encoding="utf-8")
