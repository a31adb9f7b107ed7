"""Running long commands: each says what it is and how far it has come, and leaves a log."""

import re
import subprocess
import sys
import time
from pathlib import Path

LINES_SHOWN_ON_FAILURE = 25
PERCENTAGE = re.compile(r"\[ *(\d+)%\]")


class Failure(Exception):
    pass


def duration(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


class Steps:
    def __init__(self, logs: Path) -> None:
        logs.mkdir(parents=True, exist_ok=True)
        self.logs = logs

    def log_of(self, title: str) -> Path:
        return self.logs / (re.sub(r"\W+", "-", title) + ".log")

    def attempt(self, title: str, command: list[str]) -> tuple[int, str]:
        """Returns the status and all the output. Shows the percentages that pytest prints."""
        start, shown = time.monotonic(), 0
        print(title, end="", flush=True)
        with self.log_of(title).open("w", buffering=1) as log, subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as process:
            for line in process.stdout or []:
                log.write(line)
                found = PERCENTAGE.search(line)
                if found and (tenths := int(found[1]) // 10) != shown:
                    print(f" {10 * tenths}%" if tenths else "", end="", flush=True)
                    shown = tenths
        print(f" ({duration(time.monotonic() - start)})", flush=True)
        return process.returncode, self.log_of(title).read_text()

    def run(self, title: str, command: list[str]) -> None:
        status, output = self.attempt(title, command)
        if status != 0:
            print(*output.splitlines()[-LINES_SHOWN_ON_FAILURE:], sep="\n", file=sys.stderr)
            raise Failure(f"{title} failed; see {self.log_of(title)}")
