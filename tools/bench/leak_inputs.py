"""Snapshots for the leak hunter to analyse."""

import subprocess
from pathlib import Path


def snapshot_name(millions: int) -> str:
    return f"{millions}m.snap"


def write_snapshot(millions: int, folder: Path) -> None:
    record = ["build/besom", "run", "--reclaim=off", f"--snapshot={snapshot_name(millions)}"]
    subprocess.run([*record, "--", "build/bench/graph-free", str(millions)], cwd=folder, check=True)
