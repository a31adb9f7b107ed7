"""Runs the examples in the README and docs/, and follows their links. See doc_examples.py.

A page may use the programs in STAND_INS and their source, app.c. A block whose first line is a
comment with only a file's name becomes that file. A page that another test reads is left to it.
"""

import os
import re
import shutil

import pytest

from doc_examples import FENCE, assert_as_shown, read_examples, run_examples
from support import BUILD, ROOT, TESTS, compile_program

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
READ_ELSEWHERE = {
    page
    for test in TESTS.rglob("test_*.py")
    for page in re.findall(r'read_examples\("(.*?)"\)', test.read_text())
}
STAND_INS = ["server", "program", "load-test"]
FILE_NAME = re.compile(r"(?:/\*|//|#|--) ([\w-]+\.\w+)(?: \*/)?\n")
FINDINGS = {23, 24, 25, 26}

# These two would change the machine. The trap makes any line of a block fail it, not only the last.
WRAPPER = """make() {{ :; }}; sudo() {{ :; }}; failed=0; trap 'failed=$?' ERR
{}
last=$?; trap - ERR; (exit $((failed ? failed : last)))"""


def furnish(folder, text):
    (folder / "demos").symlink_to(ROOT / "demos")
    shutil.copy(TESTS / "programs/stands_in.c", folder / "app.c")
    for name in STAND_INS:
        shutil.copy(compile_program("stands_in"), folder / name)
    for language, code in FENCE.findall(text):
        if language not in ("sh", "console") and (name := FILE_NAME.match(code)):
            (folder / name[1]).write_text(code)


def check_examples(page, folder):
    examples = read_examples(page)
    for example in examples:
        if example.shown is None or "\n" in example.command:
            example.command = WRAPPER.format(example.command)
        elif example.command.startswith(("make", "sudo")):
            example.command, example.shown = "true", None
    furnish(folder, (ROOT / page).read_text())
    for example in run_examples(examples, folder, {"PATH": f"{BUILD}:{os.defpath}"}):
        allowed = {0, *FINDINGS} if example.shown else {0}
        assert example.status in allowed, f"{example.command}\n{example.output}"
        assert_as_shown(example)


@pytest.mark.parametrize("page", [p for p in PAGES if p not in READ_ELSEWHERE and read_examples(p)])
def test_examples_work_as_shown(page, tmp_path):
    check_examples(page, tmp_path)


@pytest.mark.parametrize(
    "block, complaint",
    [
        ("```sh\nbesom run --wrong -- ./server\ntrue\n```", "unknown option '--wrong'"),
        ("```console\n$ echo a\nb\n```", r"The page shows:\s+b\s+It printed:\s+a"),
    ],
)
def test_wrong_example_is_noticed(block, complaint, tmp_path):
    (tmp_path / "page.md").write_text(block)
    with pytest.raises(AssertionError, match=complaint):
        check_examples(tmp_path / "page.md", tmp_path)


@pytest.mark.parametrize("page", PAGES)
def test_no_example_escapes_for_want_of_a_language(page):
    blocks = FENCE.findall((ROOT / page).read_text())
    assert not [code for language, code in blocks if not language and code.startswith("$ ")]


def test_every_make_target_that_is_named_exists():
    makefiles = "".join(
        path.read_text() for path in [ROOT / "Makefile", *ROOT.glob("tools/*/*.mk")]
    )
    targets = " ".join(re.findall(r"^\.PHONY:(.*)", makefiles, re.MULTILINE)).split()
    docs = "".join((ROOT / page).read_text() for page in PAGES)
    code = "".join(code for _, code in FENCE.findall(docs))
    named = re.findall(r"`make ([a-z0-9-]+)\b", docs)
    named += re.findall(r"^(?:\$ |sudo )*make ([a-z][a-z0-9-]*)\b", code, re.MULTILINE)
    assert "test" in named and not set(named) - set(targets)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = FENCE.sub("", (ROOT / page).read_text())
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert not [page for page in PAGES[1:] if f"]({page})" not in readme]
