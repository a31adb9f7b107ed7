"""Made-up traces whose figures are known. Times are microseconds since the start."""

import json

from support import TESTS

SAMPLE = TESTS / "samples/trace-format-1.json"
ORIGIN = 5_000_000_000.5


def event(name, type, time, **fields):
    return {"name": name, "ph": type, "ts": ORIGIN + time, "pid": 7, "tid": 7, **fields}


def span(category, name, time, length):
    return event(name, "X", time, cat=category, dur=length)


def trace_text(events, program="server", end=1_000_000, format=1):
    header = event("besom", "i", 0, s="g", args={"format": format, "program": program})
    lines = map(json.dumps, [header, *events, event("exit", "i", end)])
    return "[\n" + ",\n".join(lines) + "\n]\n"


def known_events():
    """In one second: 899 young pauses of 0.1 to 89.9 us, and a full one of 5 ms."""
    young = [span("pause", "young", 1000 * n, n / 10) for n in range(1, 900)]
    return [
        span("pause", "full", 950_000, 5000),
        span("phase", "stop", 950_000, 40),
        span("assist", "assist", 954_000, 3000),
        span("concurrent", "mark", 100_000, 20_000),
        *young,
        event("swept", "i", 960_000, args={"reclaimed_bytes": 100 << 20}),
        event("heap", "C", 960_000, args={"heap_bytes": 64 << 20, "live_bytes": 16 << 20}),
        event("heap", "C", 1000, args={"heap_bytes": 8 << 20, "live_bytes": 0}),
    ]
