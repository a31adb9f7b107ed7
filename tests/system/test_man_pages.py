"""The man pages, and the table of options, say what the command and besom.h do."""

import re

import pytest

from support import ROOT, besom, run

MAN = ROOT / "docs/man"
FLAG = re.compile(r"^ +((?:-\w, )?--[\w-]+(?:=\S+)?)(?: |$)", re.MULTILINE)


def rendered(page):
    """As plain text, with each paragraph on one line."""
    return run("groff", "-man", "-Tascii", "-P-cbou", "-rLL=1000n", MAN / page).stdout


def section(text, heading):
    return re.search(rf"^{heading}\b.*?(?=^ {{0,3}}\S|\Z)", text, re.MULTILINE | re.DOTALL)[0]


def commands():
    return re.findall(r"^  (\w+) ", besom("--help").stdout, re.MULTILINE)


def own_and_collector_help(command):
    return besom(command, "--help").stdout.partition("The collector's options")[::2]


def declarations(code):
    code = re.sub(r"/\*.*?\*/|BESOM_ALLOCATOR_\(\d\)|^ *#.*?$", "", code, flags=re.S | re.M)
    found = re.findall(r"^ *([a-z][\w *]*\bbesom_\w+\([^;]*\)|uint64_t \w+);", code, re.MULTILINE)
    return [" ".join(declaration.split()) for declaration in found]


@pytest.mark.parametrize("page", ["besom.1", "besom.3"])
def test_page_renders_without_warnings(page):
    result = run("groff", "-man", "-Tutf8", "-ww", "-z", MAN / page)
    assert (result.returncode, result.stderr) == (0, "")


def test_page_has_each_command_with_exactly_its_flags():
    page = rendered("besom.1")
    assert "run" in commands()
    assert sorted(re.findall(r"^   besom (\w+)", page, re.MULTILINE)) == sorted(commands())
    for command in commands():
        own, _ = own_and_collector_help(command)
        described = FLAG.findall(section(page, f"   besom {command}"))
        assert sorted(described) == sorted(FLAG.findall(own)), command


def test_page_and_manual_have_exactly_the_collectors_options():
    _, options = own_and_collector_help("run")
    flags = FLAG.findall(options)
    page = section(rendered("besom.1"), "OPTIONS")
    assert "--growth=PERCENT" in flags and FLAG.findall(page) == flags
    for flag, default in re.findall(r"^ +(--\S+).*\((.*)\)$", options, re.MULTILINE):
        assert re.search(rf"{re.escape(flag)}\s+.*Default: (.*)\.", page)[1] == default, flag
    keys = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/options.md").read_text(), re.MULTILINE)
    assert sorted(keys) == sorted(flag[2:].partition("=")[0] for flag in flags)


def test_page_has_each_exit_status():
    helps = "".join(besom(*command, "--help").stdout for command in [[], *zip(commands())])
    statuses = set(re.findall(r"[Ee]xits (\d+)|(\d+) for", helps))
    listed = re.findall(r"^ +(\d+) ", section(rendered("besom.1"), "EXIT STATUS"), re.MULTILINE)
    assert sorted(listed) == sorted({"".join(status) for status in statuses})


def test_page_declares_and_describes_exactly_what_the_header_does():
    header = (ROOT / "include/besom.h").read_text().partition("Nothing below is for programs")[0]
    page = rendered("besom.3")
    assert len(declarations(header)) > 30
    assert sorted(declarations(page)) == sorted(declarations(header))
    description = page.partition("\nDESCRIPTION")[2]
    names = re.findall(r"\bbesom_\w+\(|\bBESOM_[A-Z]+\b(?<!BESOM_H)", header)
    assert not [name for name in names if name not in description]
