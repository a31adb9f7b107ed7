"""The README's chart: the time and the longest stall of one workload, on each heap."""

import math
from collections.abc import Callable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from report import Results, median_of

CHARTED = "cache"
TITLE = "A server with 256 MiB live, over 8 million requests. Shorter is better."
LABELS = {
    "glibc": "glibc",
    "mimalloc": "mimalloc",
    "jemalloc": "jemalloc",
    "tcmalloc": "tcmalloc",
    "besom": "Besom, freeing",
    "libgc": "libgc",
    "besom-tracked": "Besom, never freeing, with the barrier",
    "besom-leak": "Besom, never freeing",
    "besom-container": "Besom, never freeing, in a container",
}
OWN_COLOUR, PEER_COLOUR = "#1f6fb2", "#9aa4ad"

# In pixels.
LABEL_WIDTH, PANEL_WIDTH, BAR_MOST = 260, 280, 200
TOP, ROW_HEIGHT, BAR_HEIGHT = 62, 22, 14

STALL_AT_ORIGIN_MS = 0.01


def add(parent: Element, tag: str, text: str = "", **attributes: object) -> None:
    spelled = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    SubElement(parent, tag, spelled).text = text or None


def add_panel(
    picture: Element,
    left: int,
    heading: str,
    values: dict[str, float],
    unit: str,
    scale: Callable[[float], float],
) -> None:
    add(picture, "text", heading, x=left, y=TOP - 10, font_weight="bold")
    longest = max(map(scale, values.values())) or 1
    for row, (heap, value) in enumerate(values.items()):
        top, width = TOP + row * ROW_HEIGHT, round(BAR_MOST * scale(value) / longest)
        colour = OWN_COLOUR if heap.startswith("besom") else PEER_COLOUR
        figure = f"{value:.0f}" if value >= 10 else f"{value:.2g}"
        add(picture, "rect", x=left, y=top, width=width, height=BAR_HEIGHT, fill=colour)
        add(picture, "text", f"{figure} {unit}", x=left + width + 6, y=top + BAR_HEIGHT - 2)


def decades(stall_ms: float) -> float:
    return math.log10(max(stall_ms / STALL_AT_ORIGIN_MS, 1))


def chart(results: Results) -> str:
    """As SVG. Empty if none of its heaps ran."""
    heaps = [heap for heap in LABELS if heap in results]
    if not heaps:
        return ""
    width, height = LABEL_WIDTH + 2 * PANEL_WIDTH, TOP + len(heaps) * ROW_HEIGHT + 6
    picture = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}")
    picture.attrib |= {"font-family": "sans-serif", "font-size": "13", "fill": "#1c2329"}
    add(picture, "title", TITLE)
    add(picture, "rect", width=width, height=height, fill="white")
    add(picture, "text", TITLE, x=width // 2, y=22, text_anchor="middle")
    for row, heap in enumerate(heaps):
        baseline = TOP + row * ROW_HEIGHT + BAR_HEIGHT - 2
        add(picture, "text", LABELS[heap], x=LABEL_WIDTH - 8, y=baseline, text_anchor="end")
    times = {heap: median_of(results[heap]) for heap in heaps}
    stalls = {heap: median_of(results[heap], "stall_ms") for heap in heaps}
    add_panel(picture, LABEL_WIDTH, "Time", times, "s", float)
    heading = "Longest stall (logarithmic)"
    add_panel(picture, LABEL_WIDTH + PANEL_WIDTH, heading, stalls, "ms", decades)
    indent(picture)
    return tostring(picture, encoding="unicode") + "\n"
