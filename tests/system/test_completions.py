"""The installed completions, typed at an interactive bash and zsh."""

import os
import pty
import re
import select

import pytest

from installing import install
from support import HANG_SECONDS, assert_success, besom, started

# Control-T prints the line between two marks, and clears it.
STARTUP = {
    "bash": r"""
. /usr/share/bash-completion/bash_completion
show() { printf '\036%s\037\n' "$READLINE_LINE"; READLINE_LINE=; }
bind -x '"\C-t": show'
complete -W 'apple --colour' fruit
printf '\036\037\n'
""",
    "zsh": r"""
fpath=($XDG_DATA_HOME/zsh/site-functions $fpath)
autoload -U compinit && compinit -u -D
show() { printf '\036%s\037\n' "$BUFFER"; BUFFER=; }
zle -N show && bindkey -e && bindkey '^T' show
_fruit() { compadd -- apple --colour }
compdef _fruit fruit
printf '\036\037\n'
""",
}

# A later besom, with a command that today's lacks.
LATER_BESOM = """#!/bin/sh
[ "$1" = --help ] && exec printf 'Commands:\\n  polish    shine: all [of it]\\n'
cat <<'END'
Usage: besom polish PID quickly|KEY=VALUE... [--dry]

Shines, but with no "wax".
  coats=COUNT              how often
  gloss=high|low           how much
  side=top|all             where

Options:
  --dry                    it's [not] wet: $(touch wet) `touch wet`
  -c, --cloth=silk|wool    with what
END
"""


class Shell:
    def __init__(self, terminal):
        self.terminal = terminal
        self.read_line()

    def read_line(self):
        seen = b""
        while not (line := re.search(b"\x1e(.*)\x1f", seen)):
            assert select.select([self.terminal], [], [], HANG_SECONDS)[0], seen
            seen += os.read(self.terminal, 65536)
        assert not re.search(rb"bash: |_besom\w*:|_arguments:|\(eval\)|sed: ", seen), seen
        self.screen = seen
        return line[1].decode()

    def completed(self, typed):
        os.write(self.terminal, typed.encode() + b"\t\x14")
        return self.read_line().rstrip()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    assert_success(install(f"PREFIX={home}/.local"))
    for name in "heap.snapshot", "my trace.json":
        (home / name).touch()
    (home / "later").mkdir()
    for path, text in (home / "later/besom", LATER_BESOM), (home / ".local/bin/fruit", ""):
        path.write_text(text)
        path.chmod(0o755)
    return home


@pytest.fixture(scope="module", params=STARTUP)
def shell(request, home):
    (home / f".{request.param}rc").write_text(STARTUP[request.param])
    env = {"HOME": home, "ZDOTDIR": home, "XDG_DATA_HOME": home / ".local/share", "TERM": "dumb"}
    env["PATH"] = f"{home}/.local/bin:{os.defpath}"
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    # A session's leader gets the first terminal that it opens.
    command = ["sh", "-c", f"exec {request.param} -i <>{os.ttyname(theirs)}"]
    with started(command, env, cwd=home, **streams):
        shell = Shell(ours)
        # For a command typed with its folder, bash spends the first Tab on loading the script.
        assert shell.completed("besom ru") == "besom run"
        yield shell
    os.close(ours)
    os.close(theirs)


def assert_each_completes(shell, start, words):
    """From all but its last letter, if no other word starts so."""
    for word in words:
        typed = word.rstrip("=")[:-1]
        if sum(other.startswith(typed) for other in words) == 1:
            assert shell.completed(f"{start} {typed}") == f"{start} {word}"


def test_every_command_and_flag_completes(shell):
    commands = re.findall(r"^  (\w+) ", besom("--help").stdout, re.MULTILINE)
    assert "run" in commands
    assert_each_completes(shell, "besom", [*commands, "--help", "--version"])
    for command in commands:
        text = besom(command, "--help").stdout
        flags = ["--help", *re.findall(r"^  (?:-\w, )?(--[\w-]+=?)", text, re.MULTILINE)]
        assert_each_completes(shell, f"besom {command}", flags)


# What is typed, and in braces what Tab adds.
@pytest.mark.parametrize(
    "line",
    [
        "besom run --free=i{gnore}",
        "besom run --free i{gnore}",
        "besom run --young=of{f}",
        "besom run --stats=he{ap.snapshot}",
        "besom run --stats ~/he{ap.snapshot}",
        "besom run --limit=he{}",
        "besom run --limit he{}",
        "besom run --json{}",
        "besom run frui{t}",
        "besom run --young frui{t}",
        "besom run --limit 1G --free=ignore fruit a{pple}",
        "besom run --stats=a:b -- fruit --{colour}",
        "besom run fruit --ver{}",
        "besom leaks --json=out -- frui{t}",
        "besom leaks -- fruit a{pple}",
        "besom leaks frui{}",
        "besom leaks one two he{ap.snapshot}",
        "besom leaks one --suppressions=a --sup{pressions=}",
        r"besom pauses my{\ trace.json}",
        "besom why he{ap.snapshot}",
        "besom why heap.snapshot he{}",
        "besom diff old he{ap.snapshot}",
        "besom diff old new he{}",
        "besom view -o page he{ap.snapshot}",
        "besom view file -o he{ap.snapshot}",
        "besom snapshot he{}",
        "besom nonsense he{}",
        "~/.local/bin/besom lea{ks}",
        "later/besom p{olish}",
        "later/besom polish --d{ry}",
        "later/besom polish -c s{ilk}",
        "later/besom polish --dry 1 q{uickly}",
        "later/besom polish 1 g{loss=}",
        "later/besom polish 1 gloss=low gloss=h{igh}",
    ],
)
def test_tab_adds(line, shell, home):
    typed, added = line.rstrip("}").split("{")
    assert shell.completed(typed) == typed + added
    assert not (home / "wet").exists()


def test_process_is_offered(shell):
    with started(["cat"]) as process:
        shell.completed(f"besom snapshot {process.pid // 10}\t\t")
        assert str(process.pid).encode() in shell.screen
