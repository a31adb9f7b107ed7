"""Snapshots and traces of real programs, for the tests of pages. Each is made once."""

import functools
import tempfile
from pathlib import Path

from support import besom, compile_program

# `.exit` with a status leaves the database open, so that its memory is in the snapshot.
SQLITE_SCRIPT = """
create table item(id integer primary key, name text unique, price real, notes text);
create table sale(item references item, day, amount check (amount > 0));
create index by_day on sale(day, amount);
create view takings as select name, sum(amount * price) from sale join item on item = id group by 1;
create trigger noted after insert on sale
    begin update item set notes = 'x' where id = new.item; end;
create virtual table words using fts5(text);
insert into item select value, hex(randomblob(20)), value, zeroblob(900)
    from generate_series(1, 20000);
insert into sale select value, value % 365, 1 + value % 7 from generate_series(1, 2000);
insert into words select name from item limit 500;
select count(*) from takings;
.exit 1
"""

_folder = tempfile.TemporaryDirectory(prefix="besom-heaps-")


def run_real(name, *arguments):
    """Runs "sqlite3" or "c++" after `besom ARGUMENTS --`."""
    if name == "sqlite3":
        return besom(*arguments, "--", "sqlite3", input=SQLITE_SCRIPT)
    return besom(*arguments, "--", compile_program("keeps_catalogue.cc", "-O0", "-std=c++17"), 95)


@functools.cache
def real_snapshot(name):
    path = Path(_folder.name, f"{name}.snap")
    run_real(name, "run", "--reclaim=off", f"--snapshot={path}")
    return path


@functools.cache
def real_trace(name):
    path = Path(_folder.name, f"{name}.json")
    run_real(name, "run", "--growth=10", f"--trace={path}")
    return path
