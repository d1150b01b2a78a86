"""Draws the first table of a Markdown page, as compare.py prints it, as bars with their targets.

python chart.py <docs/performance.md >docs/speed-ups.svg
"""

import math
import sys
from itertools import dropwhile, takewhile
from xml.etree.ElementTree import Element, SubElement, indent, tostring

WIDTH, LEFT, RIGHT, TOP, ROW = 860, 270, 50, 60, 20
MET, MISSED, INK = "#2166ac", "#e08214", "#222"


def first_table(lines: list[str]) -> list[dict[str, str]]:
    table = takewhile(lambda line: line.startswith("|"), dropwhile(lambda line: not line.startswith("|"), lines))
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in table)
    return [dict(zip(header, row, strict=True)) for row in rows]


def draw(rows: list[dict[str, str]]) -> Element:
    ratios = [float(row[column]) for row in rows for column in ("Speed-up", "Target")]
    low, high = math.floor(math.log2(min(*ratios, 1))), math.ceil(math.log2(max(*ratios, 2)))
    bottom = TOP + ROW * len(rows)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {bottom + 10}")
    svg.set("style", "font: 12px sans-serif")

    def x_of(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log2(ratio) - low) / (high - low)

    def box(x: float, y: float, width: float, height: float, colour: str) -> None:
        SubElement(svg, "rect", x=f"{x:.1f}", y=f"{y}", width=f"{width:.1f}", height=f"{height}", fill=colour)

    def label(x: float, y: float, text: str, anchor: str) -> None:
        SubElement(svg, "text", {"text-anchor": anchor}, x=f"{x:.1f}", y=f"{y}", fill=INK).text = text

    box(0, 0, WIDTH, bottom + 10, "white")
    title = "Speed-up over the faster of DGL and PyTorch Geometric. A black mark is the target; orange falls short."
    label(WIDTH / 2, 22, title, "middle")
    for ratio in (2.0**power for power in range(low, high + 1)):
        box(x_of(ratio), TOP - 4, 1, bottom - TOP + 4, "#ccc")
        label(x_of(ratio), TOP - 10, f"{ratio:g}x", "middle")
    for index, row in enumerate(rows):
        speed_up, target, y = float(row["Speed-up"]), float(row["Target"]), TOP + ROW * index
        start, end = sorted([x_of(1), x_of(speed_up)])
        label(LEFT - 10, y + 14, row["Workload"], "end")
        box(start, y + 4, end - start, ROW - 8, MET if speed_up >= target else MISSED)
        box(x_of(target) - 1, y + 1, 2, ROW - 2, INK)
        label(WIDTH - 8, y + 14, row["Speed-up"], "end")
    indent(svg, "")
    return svg


if __name__ == "__main__":
    print(tostring(draw(first_table(sys.stdin.read().splitlines())), encoding="unicode"))
