"""The walk-through in docs/leak-hunt.md, run as it is written."""

import re

from doc_examples import assert_as_shown, code_blocks, read_examples, run_examples
from support import BUILD, ROOT, assert_success, run

FRAME = re.compile(r"\w+ at demos/shop_service\.c:\d+")


def portable(text):
    """Without what depends on where and how the service was compiled."""
    return re.sub(r" at /.*?/(?=demos/shop_service)", " at ", text).replace(" (inlined)", "")


def resident_mib(example):
    return [float(size) for size in re.findall(r"([\d.]+) MiB resident", example.output)]


def blocks_by_caller(example, heading):
    """For each site under that heading, its blocks by the function that called object_new."""
    sites = re.findall(
        rf"^{heading}: .*? in \+?(\d+) blocks.*\n.*\n *#1 +(\w+)", example.output, re.M
    )
    return {caller: int(blocks) for blocks, caller in sites}


def assert_one_for_each_visitor(blocks, *callers):
    assert blocks == dict.fromkeys(callers, 1000)


def test_walk_through_finds_both_bugs_and_keeps_the_service_flat(tmp_path):
    examples = run_examples(read_examples("docs/leak-hunt.md"), tmp_path)
    for example in examples:
        example.shown, example.output = portable(example.shown), portable(example.output)
        assert_as_shown(example)
        assert set(FRAME.findall(example.shown)) <= set(FRAME.findall(example.output))

    def having(words):
        return [example for example in examples if words in example.command]

    killed = 128 + 15
    endings = having("wait $!")
    assert [example.status for example in endings] == [killed, 23, 23, killed]
    assert all(example.status == 0 for example in examples if example not in endings)

    cycle = "connection_new", "request_read"
    assert_one_for_each_visitor(blocks_by_caller(endings[1], "Leaked cycle"), *cycle)
    (diff,) = having("besom diff")
    assert_one_for_each_visitor(blocks_by_caller(diff, "Lost"), *cycle)
    kept = blocks_by_caller(diff, "Still reachable")
    assert_one_for_each_visitor(kept, "render_item", "cache_insert")
    assert "the global `page_cache`" in having("besom why")[-1].output

    plain, returning, new = map(resident_mib, having("get status"))
    assert plain[2] - plain[0] > 60
    assert returning[2] - returning[0] < 3
    assert new[2] - returning[2] < 6
    cached = [re.findall(r"(\d+) cached", example.output) for example in having("get status")]
    assert cached[1:] == [["1000"] * 3, ["2000", "3000", "4000"]]


def test_walk_through_s_fix_ends_the_leak(tmp_path):
    (patch,) = code_blocks("docs/leak-hunt.md", "diff")
    before, after = ("".join(re.findall(rf"^[{sign}](.*\n)", patch, re.M)) for sign in "-+")
    source = (ROOT / "demos/shop_service.c").read_text()
    assert before in source
    (tmp_path / "fixed.c").write_text(source.replace(before, after))
    assert_success(run("cc", "-O2", "-g", "fixed.c", "-o", "fixed", cwd=tmp_path))

    examples = read_examples("docs/leak-hunt.md")
    start = next(at for at, example in enumerate(examples) if "besom leaks" in example.command)
    hunt = examples[:2] + examples[start : start + 3]
    for example in hunt:
        example.command = example.command.replace("build/demos/shop_service", "./fixed")
    run_examples(hunt, tmp_path)
    assert hunt[-2].status == 0
    assert "no leaks in ./fixed" in hunt[-1].output


def test_service_leaves_another_file_at_its_path_alone(tmp_path):
    (tmp_path / "notes").write_text("mine")
    result = run(BUILD / "demos/shop_service", "notes", cwd=tmp_path)
    assert result.returncode == 1 and "cannot listen at notes" in result.stderr
    assert (tmp_path / "notes").read_text() == "mine"
