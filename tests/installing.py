"""Running make, and installing the build under test."""

import os

from support import BUILD, ROOT, besom, run

# The make that runs the tests must not pass its variables on.
OWN_MAKE = {"MAKEFLAGS": "", "MAKELEVEL": "0", "DESTDIR": ""}


def version():
    return besom("--version").stdout.split()[1]


def make(*arguments, folder=ROOT, env=None, **keywords):
    env = {**OWN_MAKE, **(env or {})}
    return run("make", "--silent", *arguments, cwd=folder, env=env, **keywords)


def install(*settings, target="install", **keywords):
    """From the build under test, which must not change while other tests use it."""
    build = os.path.relpath(BUILD, ROOT)
    return make(target, f"BUILD={build}", "INSTALLED=", *settings, **keywords)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}
