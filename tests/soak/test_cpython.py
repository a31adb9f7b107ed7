"""CPython's own tests give the same results as on glibc."""

import functools
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import run

MODULES = """threading json re mmap ctypes fork1 gc queue epoll select zlib os signal subprocess"""

# With its own allocator, CPython keeps small objects in mappings, which are roots.
STRESS_FOR_ALLOCATOR = {"pymalloc": "1M", "malloc": "4M"}


def run_module(module, env=None):
    """Returns the run, how each test in it ended, and the tracebacks of those that failed."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        command = ["python3", "-m", "test", "--junit-xml", report, f"test_{module}"]
        result = run(*command, env=env, cwd=folder, timeout=1800)
        assert report.exists(), f"status {result.returncode}\n{result.stdout}{result.stderr}"
        cases = list(ElementTree.parse(report).iter("testcase"))
    endings = ("error", "failure", "skipped")
    outcomes = {
        case.get("name"): [part.tag for part in case if part.tag in endings] for case in cases
    }
    details = [part.text or "" for case in cases for part in case if part.tag in endings[:2]]
    return result, outcomes, "\n".join(details)


on_glibc = functools.cache(run_module)


@pytest.mark.parametrize("allocator", STRESS_FOR_ALLOCATOR)
@pytest.mark.parametrize("module", MODULES.split())
def test_results_match(module, allocator, soak):
    baseline, expected, _ = on_glibc(module)
    assert [] in expected.values(), "no test passes even on glibc"
    env = {**soak.environment(STRESS_FOR_ALLOCATOR[allocator]), "PYTHONMALLOC": allocator}
    result, outcomes, details = run_module(module, env)
    print(details)
    assert outcomes == expected
    assert result.returncode == baseline.returncode, result.stdout + result.stderr
    soak.assert_collected(result.pid, at_least=3)
