"""How `besom view` boils a snapshot down to groups and paths."""

import collections
import json
import random

import pytest

from pages import page_data
from snapshots import KERNEL, ON_STACK, Snapshot, address, leaks, sites
from support import assert_success, besom


@pytest.fixture
def view(tmp_path):
    def data_for(snapshot):
        assert_success(besom("view", snapshot.save(tmp_path / "heap"), "-o", tmp_path / "page"))
        return page_data(tmp_path / "page")

    return data_for


def of_kind(data, kind):
    return [group for group in data["groups"] if group["kind"] == kind]


def distances(starts, edges):
    found = dict.fromkeys(starts, 1)
    queue = list(found)
    for block in queue:
        for target in (to for source, to in edges if source == block and to not in found):
            found[target] = found[block] + 1
            queue.append(target)
    return found


def kind_of(block, reachable, edges):
    if block in reachable:
        return "reachable"
    if block in distances([to for source, to in edges if source == block], edges):
        return "cycle"
    return "indirect" if any(to == block for _, to in edges) else "direct"


@pytest.mark.parametrize("seed", range(20))
def test_groups_links_and_paths_agree_with_a_model(view, seed):
    chance = random.Random(seed)
    snapshot = Snapshot()
    stacks = [snapshot.stack(site) for site in (1, 2)]
    blocks = [snapshot.block(chance.randrange(100), chance.choice(stacks)) for _ in range(40)]
    edges = snapshot.edges = [tuple(chance.choices(blocks, k=2)) for _ in range(45)]
    roots = [snapshot.root(block) for block in chance.sample(blocks, 3)]
    data = view(snapshot)

    reachable = distances(roots, edges)
    kinds = [kind_of(block, reachable, edges) for block in blocks]
    lost = distances([block for block in blocks if kinds[block] in ("direct", "cycle")], edges)
    keys = [(kinds[block], snapshot.blocks[block][1]) for block in blocks]
    *groups, root_group = data["groups"]
    examples = [[*map(address, blocks)].index(int(group["address"], 16)) for group in groups]
    group_of = [[keys[example] for example in examples].index(key) for key in keys]
    links = collections.Counter((group_of[source], group_of[to]) for source, to in edges)
    links.update((len(groups), group_of[root]) for root in roots)

    assert {(source, to): count for source, to, count in data["links"]} == links
    assert root_group["blocks"] == len(reachable)
    for number, (group, example) in enumerate(zip(groups, examples)):
        sizes = [snapshot.blocks[block][0] for block in blocks if group_of[block] == number]
        assert (group["blocks"], group["bytes"]) == (len(sizes), sum(sizes))
        assert group["kind"] == kinds[example]
        path = [hop for hop, run in group["path"]["hops"] for _ in range(run)]
        assert len(path) == {**lost, **reachable}[example]
        assert path[-1] == number and all(pair in links for pair in zip(path, path[1:]))


def test_path_starts_at_the_root_that_leads_to_most_of_the_group(view):
    snapshot = Snapshot()
    entry = snapshot.stack(1)
    snapshot.root(snapshot.block(8, entry), ON_STACK)
    table = snapshot.root(snapshot.block(800, snapshot.stack(2)), KERNEL, owner=0)
    for _ in range(99):
        snapshot.block(8, entry, source=table)
    (entries,) = [group for group in of_kind(view(snapshot), "reachable") if group["blocks"] == 100]
    assert entries["path"]["root"] == "a pointer handed to the kernel"
    assert entries["path"]["share"] == 0.99


def test_sites_are_told_apart_by_fewer_calls_when_there_are_too_many(view):
    snapshot = Snapshot()
    for caller in range(400):
        snapshot.root(snapshot.block(8, snapshot.stack(1 + caller % 2, *range(3, 10), 99 + caller)))
        if caller < 50:
            snapshot.block(8, caller + 1)
    data = view(snapshot)
    assert [group["stacks"] for group in of_kind(data, "reachable")] == [200, 200]
    assert len(of_kind(data, "direct")) == 50


def test_blocks_without_a_stack_are_grouped_by_size(view):
    snapshot = Snapshot()
    for size in (0, 16, 16, 24, 1023, 1024, 2047, 2048):
        snapshot.block(size)
    found = {tuple(group["sizes"]): group["blocks"] for group in view(snapshot)["groups"]}
    exact = {(0, 0): 1, (16, 16): 2, (24, 24): 1, (1023, 1023): 1}
    assert found == {**exact, (1024, 2047): 2, (2048, 4095): 1}


def test_large_site_keeps_its_callers_and_merged_ones_are_named_by_what_they_share(view):
    snapshot = Snapshot()
    for caller in range(400):
        stack = snapshot.stack(*range(1, 9), 99 + caller)
        snapshot.root(snapshot.block(50_000 if caller == 200 else 8, stack))
    found = [
        (group["stacks"], len(group["shared"])) for group in of_kind(view(snapshot), "reachable")
    ]
    assert found == [(1, 9), (399, 8)]


def test_reclaimed_leaks_join_their_site_or_form_a_group(view):
    snapshot = Snapshot()
    partly = snapshot.stack(1)
    snapshot.block(100, partly)
    for stack, blocks in [(partly, 5), (snapshot.stack(2), 3), (0, 2)]:
        snapshot.reclaim(stack, 0, blocks, 100 * blocks)
    found = [
        (group["bytes"], group["reclaimed"], "path" in group) for group in view(snapshot)["groups"]
    ]
    assert found == [(600, 5, True), (300, 3, False), (200, 2, False)]


def test_sampled_leaks_have_the_leak_report_s_estimates(view, tmp_path):
    snapshot = Snapshot(sample=4096)
    for size, stack in [(1000, snapshot.stack(1)), (300, snapshot.stack(2)), *[(500, 0)] * 12]:
        snapshot.block(size, stack)
    groups = [group for group in view(snapshot)["groups"] if group["stack"]]
    reported = sites(leaks(tmp_path / "heap").report)
    assert [(group["kind"], group["bytes"], group["blocks"]) for group in groups] == reported


def test_truncated_snapshot_is_refused(tmp_path):
    (tmp_path / "heap").write_bytes(bytes(Snapshot())[:-9])
    result = besom("view", "heap", "-o", "page", cwd=tmp_path)
    assert result.returncode == 125 and result.stderr.startswith("besom: heap is truncated")
    assert not (tmp_path / "page").exists()


def test_page_and_leak_report_agree_on_what_is_reachable(tmp_path):
    result = besom("leaks", "--json=-", "--snapshot=real", "--", "ls", "-d", "/", cwd=tmp_path)
    report = json.loads(result.stdout.removeprefix("/\n"))
    assert_success(besom("view", "real", "-o", "page", cwd=tmp_path))
    data = page_data(tmp_path / "page")
    assert data["reachable_bytes"] == report["reachable_bytes"] > 0
