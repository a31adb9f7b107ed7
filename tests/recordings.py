"""Recordings written step by step, for the tests of `besom view`."""

import json

from support import TESTS

SAMPLE = TESTS / "samples/recording-format-1.json"

KEYS = {
    "allocate": ("block", "old"),
    "link": ("from", "to"),
    "unlink": ("from", "to"),
    "collect": ("kind", "automatic"),
    "remembered": ("from", "to"),
    "queue": ("block", "from"),
    "count": ("block", "count"),
    "release": ("from", "to", "count"),
    "done": ("kept", "freed"),
}


def step(text):
    """Reads a step's name and then its values, as in "link 1 2" or "allocate 1 old"."""
    name, *words = text.split()
    values = [int(word) if word.lstrip("-").isdigit() else word for word in words]
    if name in ("allocate", "collect"):
        values[1:] = [len(values) > 1]
    return {"step": name, **dict(zip(KEYS.get(name, ("block",)), values))}


def recording_text(commands, **heading):
    """`commands` maps each command's text to its steps, which commas separate."""
    listed = [
        {"text": text, "steps": [step(part) for part in steps.split(",") if part.strip()]}
        for text, steps in commands.items()
    ]
    whole = {"type": "besom-recording", "format": 1, "commands": listed, **heading}
    return json.dumps(whole, indent=1)
