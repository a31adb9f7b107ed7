"""A sort in a new backend of a PostgreSQL whose 1 GB of shared buffers are warm.

Usage: postgresql.py NAME=VALUE..., the server's environment. Prints one line of JSON.
"""

import contextlib
import glob
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

POSTGRESQL = "/usr/lib/postgresql/*/bin/postgres"
SORTS, ROWS = 7, 500000

# It refuses to run as root.
AS_USER = [] if os.geteuid() else ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]

FILL = """create unlogged table filling (text text);
insert into filling select repeat(md5(i::text), 30) from generate_series(1, {rows}) i"""
SORT = f"""set work_mem = '32MB';
select md5(string_agg(hash, '' order by hash collate "C"))
from (select md5(i::text) as hash from generate_series(1, {ROWS}) i) hashes;
select pg_read_file('/proc/self/status')"""


def program(name: str) -> Path:
    return Path(max(glob.glob(POSTGRESQL))).with_name(name)


def ask(folder: Path, statements: str) -> str:
    """Each call has a backend of its own."""
    psql = [str(program("psql")), "-XAtq", "-vON_ERROR_STOP=1", "-h", str(folder), "postgres", "me"]
    return subprocess.run(
        psql, input=statements, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def is_ready(folder: Path) -> bool:
    return not subprocess.call([program("pg_isready"), "-q", "-h", folder, "-Ume", "-dpostgres"])


@contextlib.contextmanager
def server(settings: Sequence[str]) -> Iterator[Path]:
    """Yields the folder of its socket, which is all that it listens on."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if AS_USER:
            shutil.chown(folder, "nobody")
        initdb = [*AS_USER, str(program("initdb")), "--no-sync", "-Ume", "-Atrust", "data"]
        subprocess.run(initdb, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        postgres = [str(program("postgres")), "-Ddata", f"-k{folder}", "-h", "", "-B1GB", "-F"]
        postgres += ["--log_min_messages=fatal", "--jit=off"]
        with subprocess.Popen([*AS_USER, "env", *settings, *postgres], cwd=folder) as main:
            try:
                while main.poll() is None and not is_ready(folder):
                    time.sleep(0.1)
                yield folder
            finally:
                main.send_signal(signal.SIGINT)


def warm(folder: Path, mib: int = 950) -> None:
    ask(folder, FILL.format(rows=mib * 1024))


def sort(folder: Path) -> tuple[str, float]:
    """The digest of the result, and the backend's peak in MiB."""
    answer = ask(folder, SORT)
    return answer.split()[0], int(re.findall(r"VmHWM:\s+(\d+)", answer)[0]) / 1024


def main() -> None:
    with server(sys.argv[1:]) as folder:
        warm(folder)
        times, peaks = [], []
        for _ in range(SORTS):
            start = time.monotonic()
            peaks.append(sort(folder)[1])
            times.append(time.monotonic() - start)
    print(json.dumps({"seconds": median(times), "own_peak_mib": max(peaks)}))


if __name__ == "__main__":
    main()
