"""Debian's sources, and the ways to run a program that is linked with libgc."""

import json
import os

from support import BUILD, COMMAND, ROOT, assert_success, run

# Whether malloc is Besom's too, and whether collections come all the time.
WAYS = ["library-path", "command", "library-path-stress", "command-stress"]


def source_of(package):
    """The folder with the source of an installed package, or None if the mirror lacks it."""
    folder = BUILD / "sources" / package
    result = run(ROOT / "tools/make/fetch-source", package, folder, timeout=900)
    if "404" in result.stderr:
        return None
    assert_success(result)
    return folder


def on_besom(way, stress, folder):
    """What to put before a command. Each process leaves its statistics in the folder."""
    options = [f"stats='{folder}/%p.stats'", os.environ.get("SOAK_OPTIONS", "")]
    options += [f"stress={stress}"] if way.endswith("stress") else []
    start = (
        [COMMAND, "run", "--"]
        if way.startswith("command")
        else [f"LD_LIBRARY_PATH={BUILD / 'compat'}"]
    )
    return ["env", "BESOM_OPTIONS=" + ":".join(options), *start]


def collections_in(folder):
    """Fails unless Besom has run there, and has skipped none."""
    found = [json.loads(path.read_text()) for path in folder.rglob("*.stats")]
    assert found and not any(statistics["collections_skipped"] for statistics in found)
    return sum(each["collections_full"] + each["collections_young"] for each in found)
