"""Rewrite the brick codec's tables in docs/reference/performance.md, and its rate-distortion plot.

The JSON lines of `latkit-bench bricks-targets` come on standard input.
"""

import argparse
import csv
import json
import math
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

Lines = dict[str, list[dict[str, Any]]]

# Each error target as the bench and the peers' file name it, and as the table does.
TARGETS = [("p60", "psnr60", "60 dB"), ("p80", "psnr80", "80 dB"), ("p100", "psnr100", "100 dB"),
           ("m1e-3", "maxerr1e-3", "1e-3"), ("m1e-4", "maxerr1e-4", "1e-4")]


class Codec(NamedTuple):
    """A row of the table of ratios. One without a colour is not drawn."""

    key: str
    label: str
    colour: str = ""
    target: float | None = None


OURS = [Codec("fast", "`fast`", "#6bb8e8", 10.5), Codec("default", "default", "#2a6fb0", 15.8),
        Codec("default/leave-one-out", "default, leave-one-out"), Codec("best", "`best`", "", 19.4),
        Codec("neural", "`best`, neural", "#0b1f4d", 20.0)]
PEERS = [Codec("sperr", "SPERR", "#d9730d"), Codec("sz3", "SZ3", "#a0459b"), Codec("zfp", "zfp", "#7a7f88")]


class Point(NamedTuple):
    field: str
    target: str
    ratio: float
    bits: float
    psnr: float


def read_points(lines: Lines, peers: Path) -> dict[str, list[Point]]:
    """By codec, with the bench's names for the targets."""
    points = defaultdict(list)
    for codec in OURS:
        for line in lines[f"{codec.key}/point"]:
            keys = ("field", "target", "compression_ratio", "bits_per_value", "psnr")
            points[codec.key].append(Point(*(line[key] for key in keys)))
    measured = {point[:2] for point in points["default"]}
    names = {theirs: ours for ours, theirs, _ in TARGETS}
    with peers.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            place = (row["field"], names.get(row["target"], ""))
            if row["layout"] == "whole" and place in measured:
                numbers = (float(row[key]) for key in ("ratio", "bits_per_value", "psnr_db"))
                points[row["codec"]].append(Point(*place, *numbers))
    for codec in OURS + PEERS:
        if not measured or {point[:2] for point in points[codec.key]} != measured:
            sys.exit(f"{codec.label} lacks some of the fields or targets")
    return points


def table(rows: list[list[str]]) -> str:
    rule = "|" + "---|" * len(rows[0]) + "\n"
    head, *rest = ("| " + " | ".join(row) + " |\n" for row in rows)
    return head + rule + "".join(rest)


def bold_unless(is_met: bool, text: str) -> str:
    return text if is_met else f"**{text}**"


def ratio_table(points: dict[str, list[Point]]) -> str:
    rows = [["ratio", *(label for _, _, label in TARGETS), "all", "target"]]
    for codec in OURS + PEERS:
        own = points[codec.key]
        means = [geometric_mean(point.ratio for point in own if point.target == name) for name, _, _ in TARGETS]
        mean = geometric_mean(means)
        rows.append([codec.label, *(f"{value:.2f}" for value in means),
                     bold_unless(round(mean, 1) >= (codec.target or 0), f"{mean:.2f}"),
                     f"{codec.target:.1f}" if codec.target else ""])
    return table(rows)


def field_name(file_name: str) -> str:
    return file_name.rpartition("_")[0] or file_name


def field_table(lines: Lines) -> str:
    exact, pointwise, shipped = ({line["field"]: line for line in lines[f"{key}/point"]}
                                 for key in ("lossless", "pointwise", "ship-decoder"))
    added = [max(line["added_bytes"] for line in lines["ship-decoder/point"] if line["field"] == field)
             for field in shipped]
    ratios = [(line["compression_ratio"], line["zlib_compression_ratio"]) for line in exact.values()]
    return table([
        ["field", *map(field_name, exact)],
        ["lossless", *(bold_unless(ours > theirs, f"{ours:.2f}") for ours, theirs in ratios)],
        ["shuffle + zlib", *(f"{theirs:.2f}" for _, theirs in ratios)],
        ["pointwise 1e-2", *(f"{line['compression_ratio']:.2f}" for line in pointwise.values())],
        ["a shipped decoder's bytes", *(bold_unless(most <= 8000, f"{most:.0f}") for most in added)],
    ])


def stroke(codec: Codec) -> str:
    dashes = ' stroke-dasharray="5 3"' if codec in PEERS else ""
    return f'fill="none" stroke="{codec.colour}" stroke-width="1.6"{dashes}'


def panel(field: str, curves: dict[Codec, list[Point]]) -> list[str]:
    """One field's PSNR over its bits per value, from the origin of the panel."""
    width, height, lowest, highest = 160, 160, 55, 108
    most_bits = max(point.bits for curve in curves.values() for point in curve)
    tick = 2 ** math.ceil(math.log2(most_bits / 5))

    def x(bits: float) -> int:
        return round(width * bits / most_bits)

    def y(psnr: float) -> int:
        return round(height * (highest - psnr) / (highest - lowest))

    parts = [f'<text x="{width // 2}" y="-4" text-anchor="middle" font-weight="bold">{field_name(field)}</text>']
    for psnr in (60, 80, 100):
        parts.append(f'<path d="M0 {y(psnr)}h{width}" stroke="#ddd"/>'
                     f'<text x="-4" y="{y(psnr) + 4}" text-anchor="end">{psnr}</text>')
    for bits in (tick * count for count in range(int(most_bits / tick) + 1)):
        parts.append(f'<path d="M{x(bits)} 0v{height}" stroke="#ddd"/>'
                     f'<text x="{x(bits)}" y="{height + 13}" text-anchor="middle">{bits:g}</text>')
    for codec, curve in curves.items():
        places = [(x(point.bits), y(point.psnr)) for point in sorted(curve, key=lambda point: point.psnr)]
        parts.append(f'<path d="M{"L".join(f"{a} {b}" for a, b in places)}" {stroke(codec)}/>'
                     + "".join(f'<circle cx="{a}" cy="{b}" r="2" fill="{codec.colour}"/>' for a, b in places))
    return parts


def plot(points: dict[str, list[Point]]) -> str:
    """A panel for each field, at the PSNR targets, and the legend in the place of one more."""
    drawn = [codec for codec in [*reversed(OURS), *PEERS] if codec.colour]
    fields = sorted({point.field for point in points["default"]})
    panels = [
        panel(field, {codec: [point for point in points[codec.key] if point.field == field and point.target[0] == "p"]
                      for codec in reversed(drawn)})
        for field in fields
    ]
    panels.append([
        f'<path d="M0 {30 + 20 * row}h30" {stroke(codec)}/><text x="36" y="{34 + 20 * row}">'
        f'{"" if codec in PEERS else "latkit "}{codec.label.replace("`", "")}</text>'
        for row, codec in enumerate(drawn)
    ])
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="820" height="{205 * math.ceil(len(panels) / 4) + 30}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="18">PSNR in dB (up) over bits per value (across). Further left is better.</text>',
    ]
    for number, inner in enumerate(panels):
        parts += [f'<g transform="translate({38 + 200 * (number % 4)} {50 + 205 * (number // 4)})">', *inner, "</g>"]
    return "\n".join(parts) + "\n</svg>\n"


def with_table(page: str, new: str) -> str:
    """In place of the table whose first cell is the same."""
    start = page.index("\n" + new[: new.index(" | ") + 3]) + 1
    return page[:start] + new + page[page.index("\n\n", start) + 1 :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="a CSV file with the columns field, target, layout, codec, ratio, "
                        "bits_per_value and psnr_db; the rows whose layout is 'whole' count")
    parser.add_argument("--docs", type=Path, default=Path(__file__).resolve().parents[1] / "docs/reference")
    options = parser.parse_args()
    lines: Lines = defaultdict(list)
    for text in sys.stdin:
        if text.startswith("{"):
            line = json.loads(text)
            if not line["verified"]:
                sys.exit(f"{line['case']} gave a wrong output")
            lines[line["case"].removeprefix("bricks-targets/")].append(line)
    points = read_points(lines, options.peers)
    page = options.docs / "performance.md"
    text = with_table(page.read_text(encoding="utf-8"), ratio_table(points))
    page.write_text(with_table(text, field_table(lines)), encoding="utf-8")
    (options.docs / "rate-distortion.svg").write_text(plot(points), encoding="utf-8")


if __name__ == "__main__":
    main()
