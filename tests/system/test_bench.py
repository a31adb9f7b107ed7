"""The benchmarks' arithmetic, and that a wrong run never becomes a figure."""

from xml.etree import ElementTree

import pytest

from bench import Bench
from catalog import GROUPS, HEAPS, MALLOC_AND_FREE, WORKLOADS, Heap, Workload
from chart import chart
from measure import Sample
from report import summary_tables, workload_table
from support import BUILD, ROOT


def samples(*seconds, peak=10, stall=None):
    return [Sample(each, peak, stall, "") for each in seconds]


def row(table, name):
    return next(line.split()[1:] for line in table.splitlines()[1:] if line.split()[0] == name)


def test_table_gives_median_spread_and_ratio_of_each_metric():
    results = {"glibc": samples(2, stall=4), "besom": samples(0.9, 1, 1.4, peak=30, stall=1)}
    expected = "1.000 50% 0.50x 30.00 0% 3.00x 1.000 0% 0.25x"
    assert row(workload_table("job", results), "besom") == expected.split()


def test_summaries_compare_with_the_right_baselines():
    means, startup, scaling, peers = summary_tables(
        {
            "lua": {"glibc": samples(4), "tcmalloc": samples(2), "besom": samples(1, peak=20)},
            "jq": {"glibc": samples(1), "besom": samples(1, peak=80)},
            "startup": {"glibc": samples(0.0005), "besom": samples(0.0007, peak=10.5)},
            "forest-1x": {"besom": samples(2)},
            "forest-10x": {"besom": samples(3)},
        }
    )
    assert row(means, "besom") == ["0.50x", "4.00x", "1.00x", "8.00x"] and "tcmalloc" not in means
    assert row(startup, "besom") == ["+0.200", "+0.50"]
    assert row(scaling, "besom") == ["1.50x"]
    assert row(peers, "lua") == ["tcmalloc", "0.50x", "2.00x"]


def test_the_mean_against_the_fastest_needs_every_workload():
    level = {"glibc": samples(1), "besom": samples(1)}
    everything = dict.fromkeys(MALLOC_AND_FREE[1:], level)
    assert "mean" not in summary_tables(everything)[-1]
    slower = samples(2 * 2 ** len(MALLOC_AND_FREE))
    everything[MALLOC_AND_FREE[0]] = {"glibc": samples(9), "jemalloc": samples(2), "besom": slower}
    assert row(summary_tables(everything)[-1], "malloc")[-3:] == ["mean", "2.00x", "1.00x"]


def test_the_chart_draws_times_in_proportion_and_stalls_by_decade():
    results = {"besom-leak": samples(1, 2, 9, stall=1), "libgc": samples(8, stall=100)}
    picture = ElementTree.fromstring(chart(results))
    assert [bar.get("width") for bar in picture.findall("{*}rect[@x]")] == "200 50 200 100".split()
    texts = [text.text for text in picture.findall("{*}text")]
    assert texts[1:3] == ["libgc", "Besom, never freeing"]
    assert [text for text in texts if text[0].isdigit()] == ["8 s", "2 s", "100 ms", "1 ms"]
    assert chart({}) == ""


@pytest.mark.parametrize(
    "heap, script, reason",
    [
        (Heap("other", options="young=off"), "echo $BESOM_OPTIONS", "its output differs"),
        (Heap("other", options="young=off"), 'test -z "$BESOM_OPTIONS"', "exit status 1"),
        (Heap("other", preload="libabsent.so"), "true", "cannot be preloaded"),
    ],
)
def test_wrong_run_is_reported_and_left_out(heap, script, reason, tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("BESOM_OPTIONS", raising=False)
    bench = Bench(BUILD, tmp_path, runs=2)
    workload = Workload("job", ["sh", "-c", script], is_ours=False)
    results = bench.compare(workload, [Heap("glibc"), heap], "")
    assert {name: len(runs) for name, runs in results.items()} == {"glibc": 2}
    assert bench.failures == 1 and reason in capsys.readouterr().out


def test_catalog_names_only_what_exists():
    names = [workload.name for workload in WORKLOADS]
    assert {name for group in GROUPS.values() for name in group} <= set(names)
    assert {name for workload in WORKLOADS for name in workload.heaps} == {h.name for h in HEAPS}
    for workload in (workload for workload in WORKLOADS if workload.is_ours):
        assert (ROOT / f"tools/bench/workloads/{workload.command[0]}.c").exists()
