"""Compiling test programs, and running them with and without Besom."""

import contextlib
import functools
import json
import os
import random
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TESTS = ROOT / "tests"
BUILD = Path(os.environ.get("BESOM_BUILD", ROOT / "build"))
UBSAN_BUILD = BUILD / "ubsan"
COMMAND = BUILD / "besom"

# Flags for compile_program.
LINK_SHARED = (f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lbesom")
LINK_ARCHIVE = (str(BUILD / "libbesom.a"),)

# Only a hung program takes this long. An emulated machine asks for more.
HANG_SECONDS = int(os.environ.get("TEST_HANG_SECONDS", "120"))

_scratch = tempfile.TemporaryDirectory(prefix="besom-tests-")
os.chmod(_scratch.name, 0o755)  # some of the programs change their user

# LD_PRELOAD cannot hold a path with a space in it, and the checkout's may have one.
_linked_build = Path(_scratch.name, "build")
_linked_build.symlink_to(BUILD)
LIBRARY = _linked_build / "libbesom.so"
UBSAN_LIBRARY = _linked_build / "ubsan/libbesom.so"


@functools.cache
def compile_program(name, *flags):
    """Builds tests/programs/NAME.c, or the file there that NAME names, and returns its path."""
    source = TESTS / "programs" / (name if "." in name else f"{name}.c")
    output = Path(tempfile.mkdtemp(dir=_scratch.name)) / source.stem
    compiler = shlex.split(os.environ.get("CC", "cc")) if source.suffix == ".c" else ["c++"]
    common = ["-O2", "-g", "-D_GNU_SOURCE", "-fno-builtin", "-pthread"]
    includes = [f"-I{ROOT / 'include'}", f"-I{TESTS}"]
    subprocess.run([*compiler, *common, *includes, source, *flags, "-o", output], check=True)
    return output


def command_parts(*names):
    """Flags for compile_program that add these files of the command, such as "support/files"."""
    folder = ROOT / "tools/besom"
    return (f"-I{folder}", f"-I{ROOT / 'lib'}", *(folder / f"{name}.c" for name in names))


def environment(extra=None):
    """The caller's environment without the settings that would change a test's meaning."""
    ours = ("BESOM_", "CASE_", "LD_PRELOAD")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return {**kept, "PATH": os.defpath, **{name: str(v) for name, v in (extra or {}).items()}}


@contextlib.contextmanager
def started(command, env=None, **popen):
    """A running process. It and its descendants are killed when the block ends."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    settings = {**pipes, "text": True, "errors": "replace", "start_new_session": True, **popen}
    with subprocess.Popen(list(map(str, command)), env=environment(env), **settings) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(*command, env=None, input="", timeout=HANG_SECONDS, **popen):
    """Runs a command to its end. The result has returncode, stdout, stderr and pid."""
    with started(command, env, **popen) as process:
        output = process.communicate(input, timeout)
    result = subprocess.CompletedProcess(command, process.returncode, *output)
    result.pid = process.pid
    return result


def run_preloaded(*command, options="", library=LIBRARY, env=None, **keywords):
    """Runs a command with Besom in LD_PRELOAD and `options` in BESOM_OPTIONS."""
    preload = {"LD_PRELOAD": library, "BESOM_OPTIONS": options}
    return run(*command, env={**preload, **(env or {})}, **keywords)


def run_with_stats(*command, options="", **keywords):
    """Like run_preloaded. Returns the result and the statistics of the first process."""
    with tempfile.TemporaryDirectory() as folder:
        result = run_preloaded(*command, options=f"{options}:stats='{folder}/%p'", **keywords)
        path = Path(folder, str(result.pid))
        assert path.exists(), f"no statistics; status {result.returncode}\n{result.stderr}"
        return result, json.loads(path.read_text())


def besom(*arguments, **keywords):
    """Runs the besom command."""
    return run(COMMAND, *arguments, **keywords)


def seeded_random():
    """A generator with a new seed each time, unless TEST_SEED gives one."""
    seed = int(os.environ.get("TEST_SEED", random.getrandbits(32)))
    print(f"replay with TEST_SEED={seed}")
    return random.Random(seed)


def assert_success(result):
    assert result.returncode == 0, f"status {result.returncode}\n{result.stdout}{result.stderr}"
