"""The checker of the docs' examples notices what it should."""

import pytest

from doc_examples import is_as_shown, read_examples, run_examples

PAGE = """
```console
$ word=one
$ echo $word \\
    two; false
one two
$ echo $? >&2
1
```

```sh
printf three
```

```text
three
```

```sh
true
```
"""


def test_commands_of_a_page_run_in_one_shell(tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    examples = run_examples(read_examples(tmp_path / "page.md"), tmp_path)
    assert [(example.shown, example.output, example.status) for example in examples] == [
        ("", "", 0),
        ("one two\n", "one two\n", 1),
        ("1\n", "1\n", 0),
        ("three\n", "three", 0),
        (None, "", 0),
    ]


@pytest.mark.parametrize(
    "shown, output, loosely, exactly",
    [
        ("lost  3 KiB at 0x1f", "lost 3 KiB at 0x1f\n\n", True, True),
        ("lost 3 KiB at 0x1f", "lost 1,024.5 MiB at 0xabc", True, False),
        ("lost 3 KiB", "kept 3 KiB", False, False),
        ("first\n...\nlast", "first\nsecond\nthird\nlast", True, True),
        ("first\n...\nlast", "first\nsecond", False, False),
        ("", "a warning", False, False),
    ],
)
def test_only_figures_spacing_and_elided_lines_may_differ(shown, output, loosely, exactly):
    assert is_as_shown(shown, output) == loosely
    assert is_as_shown(shown, output, exact=True) == exactly
