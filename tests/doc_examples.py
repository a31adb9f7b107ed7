"""Takes the commands out of a page of the docs, runs them, and checks the output that it shows.

A page shows commands in two ways. In a `console` block each follows "$ ", goes on past a trailing
backslash, and has its output below it. A `sh` block is one command, and a `text` block straight
after it is its output.
"""

import re
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support import BUILD, HANG_SECONDS, ROOT, started

FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PROMPTED = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FIGURE = re.compile(r"0x[0-9a-f]+|\d+(?:[.,]\d+)*(?: ?(?:[KMGT]iB|B|bytes?|[nuµm]?s)\b)?")
END_OF_COMMAND = "\x1e"


@dataclass
class Example:
    command: str
    shown: str | None  # the output on the page; None if the page does not say
    output: str = ""  # what it really printed, on both streams
    status: int | None = None


def code_blocks(page, language):
    """The text of each fenced block in that language. `page` is relative to the project."""
    return [text for name, text in FENCE.findall((ROOT / page).read_text()) if name == language]


def read_examples(page):
    """The page's commands, in order."""
    text = (ROOT / page).read_text()
    examples = []
    for block in FENCE.finditer(text):
        if block[1] == "console":
            examples += [Example(*parts) for parts in PROMPTED.findall(block[2])]
        elif block[1] == "sh":
            after = FENCE.match(text[block.end() :].lstrip())
            shown = after[2] if after and after[1] == "text" else None
            examples.append(Example(block[2].rstrip(), shown))
    return examples


def run_examples(examples, folder, env=None, timeout=HANG_SECONDS):
    """Fills in each one's output and status. They share one shell, so variables and background
    jobs carry over. It runs in `folder`, which gets links to build/ and include/."""
    for name, target in ("build", BUILD), ("include", ROOT / "include"):
        if not Path(folder, name).exists():
            Path(folder, name).symlink_to(target)
    mark = shlex.quote(f"{END_OF_COMMAND}%d{END_OF_COMMAND}")
    script = f'end_of_command() {{ printf {mark} "$1"; return "$1"; }}\n'
    script += "".join(f"{example.command}\nend_of_command $?\n" for example in examples)
    with tempfile.TemporaryFile("a+", errors="replace") as terminal:
        streams = {"stdout": terminal, "stderr": terminal}
        with started(["bash", "-c", script], env, cwd=folder, **streams) as shell:
            shell.communicate("", timeout)
        terminal.seek(0)
        pieces = terminal.read().split(END_OF_COMMAND)
    assert len(pieces) == 2 * len(examples) + 1, f"the shell ended early:\n{pieces[-1]}"
    for example, output, status in zip(examples, pieces[::2], pieces[1::2]):
        example.output, example.status = output, int(status)
    return examples


def _lines(text, exact):
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [line if exact else FIGURE.sub("0", line) for line in lines if line]


def is_as_shown(shown, output, exact=False):
    """Spacing may differ, and a line of "..." stands for any lines. Unless `exact`, so may
    numbers, sizes, times and addresses: a test checks for itself those that matter."""
    parts = (r"(?:.*\n)*" if x == "..." else re.escape(x) + "\n" for x in _lines(shown, exact))
    return bool(re.fullmatch("".join(parts), "".join(f"{x}\n" for x in _lines(output, exact))))


def assert_as_shown(example, exact=False):
    if example.shown is not None and not is_as_shown(example.shown, example.output, exact):
        raise AssertionError(
            f"$ {example.command}\nThe page shows:\n{example.shown}\nIt printed:\n{example.output}"
        )
