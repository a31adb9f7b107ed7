"""`besom pauses` on traces and on programs."""

import json
import os
import random
import re

import pytest

from support import BUILD, assert_success, besom, compile_program, seeded_random
from traces import SAMPLE, event, known_events, span, trace_text

KNOWN = trace_text(known_events())
DEMO = BUILD / "demos/leaky_server"


def pauses(text, *options):
    return besom("pauses", "/dev/stdin", *options, input=text, encoding="utf-8")


def rows(report):
    cells = (re.split(r"  +", line.strip()) for line in report.splitlines())
    return {row[0]: row[1:] for row in cells}


def test_figures_are_right():
    result = pauses(KNOWN)
    assert_success(result)
    assert (
        "900 pauses and 1 finished collection in 1.00 s. The longest took 5.00 ms, at 950 ms.\n"
        in result.stdout
    )
    found = rows(result.stdout)
    assert found["young"] == ["899", "45.0 us", "89.1 us", "89.9 us", "89.9 us", "40.5 ms"]
    assert found["all pauses"] == ["900", "45.0 us", "89.1 us", "5.00 ms", "5.00 ms", "45.5 ms"]
    assert found["full"][0] == "1"
    assert found["stop the threads"][:2] == ["1", "40.0 us"]
    assert found["mark assists"][:2] == ["1", "3.00 ms"]
    assert found["concurrent marking"][:2] == ["1", "20.0 ms"]
    assert found["pauses only"] == ["0.0%", "50.0%", "91.1%"]
    assert found["with assists and sweeping"] == ["0.0%", "30.0%", "89.2%"]
    assert found["share of time in pauses"] == ["4.5%"]
    assert found["share of time in the collector"] == ["4.7%"]  # the overlap counts once
    assert found["reclaimed per ms of pause"] == ["2.20 MiB"]


@pytest.mark.parametrize("seed", range(5))
def test_utilisation_matches_trying_every_window(seed):
    rng = random.Random(seed)
    tick, ticks = 100, 1500
    spans = [(rng.randrange(ticks - 4), rng.randint(1, 4)) for _ in range(60)]
    busy = [any(at <= now < at + length for at, length in spans) for now in range(ticks)]
    worst = {n: max(sum(busy[at : at + n]) for at in range(ticks - n + 1)) for n in (10, 100, 1000)}
    events = [span("pause", "young", at * tick, length * tick) for at, length in spans]
    found = rows(pauses(trace_text(events, end=ticks * tick)).stdout)
    assert found["pauses only"] == [f"{1 - most / n:.1%}" for n, most in worst.items()]


@pytest.mark.parametrize(
    "budget, status", [("5ms", 0), ("4.999ms", 25), ("5000us", 0), ("1 s", 0), ("50µs", 25)]
)
def test_budget_applies_to_the_longest_pause(budget, status):
    result = pauses(KNOWN, "--budget", budget)
    assert result.returncode == status
    assert ("Over budget" if status else "Within budget") in result.stdout


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True),
        lambda text: json.dumps(json.loads(text)),
        lambda text: text.replace("\n]", ",\n]"),
        lambda text: trace_text(known_events()[::-1]),
        lambda text: trace_text([*known_events(), span("new", "a", 1, 1), event("b", "B", 1)]),
    ],
    ids=["crlf", "mark", "indented", "one line", "last comma", "reversed", "unknown events"],
)
def test_spelling_of_a_trace_changes_nothing(change):
    assert pauses(change(KNOWN)).stdout == pauses(KNOWN).stdout != ""


def test_trace_cut_at_any_byte_is_read_as_far_as_it_goes():
    text = trace_text([span("pause", "young", 10, 2.5), span("pause", "full", 20, 3.25)])
    young_end, full_end = (text.index(ending) + len(ending) for ending in ("2.5}", "3.25}"))
    for size in range(young_end, full_end + 12):
        result = pauses(text[:size])
        assert_success(result)
        assert rows(result.stdout)["all pauses"][0] == ("1" if size < full_end else "2")
        assert "stops before the program's exit" in result.stdout


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "is empty"),
        ('[\n{"name":"bes', "ends before its first event"),
        ("hello\n", "is not a Besom trace"),
        ('{"traceEvents": []}', "is not a Besom trace"),
        ('[{"name": "paint", "ph": "X", "ts": 1, "dur": 2}]', "is not a Besom trace"),
        ("#!/bin/sh\n", "to run it, put -- before it"),
        (trace_text([], format=2), "format 2, and this besom reads only format 1"),
        (KNOWN.replace('"stop"', "stop"), "damaged at line 4"),
        (KNOWN.replace("5000},", "5000}"), "damaged at line 4: a comma is missing"),
        (KNOWN.replace('"dur": 40}', '"dur": -1}'), 'line 4: "dur" must be a number'),
        (KNOWN.replace('"dur": 40}', '"dur": 1e300}'), 'line 4: "dur" must be a number'),
        (KNOWN.replace("heap_bytes", "size"), '"heap_bytes" must be a number'),
        (KNOWN + KNOWN, "more after the closing bracket"),
        (trace_text([[]]), "line 3: an event must be an object"),
        (trace_text(span("pause", str(n), n, 1) for n in range(99)), "more than 64 different"),
    ],
    ids=lambda value: value[-30:].strip(),
)
def test_bad_trace_gets_one_line_naming_the_cause(text, message):
    result = pauses(text)
    assert (result.returncode, result.stdout) == (125, "")
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_unreadable_or_huge_file_is_refused(tmp_path):
    assert "No such file" in besom("pauses", tmp_path / "trace").stderr
    assert "Is a directory" in besom("pauses", tmp_path).stderr
    (tmp_path / "trace").touch()
    os.truncate(tmp_path / "trace", 3 << 30)
    assert "over the limit of 2 GiB" in besom("pauses", tmp_path / "trace").stderr


def test_page_cannot_replace_its_trace(tmp_path):
    trace = tmp_path / "trace"
    trace.write_text(KNOWN)
    result = besom("pauses", "--html", trace, trace)
    assert result.returncode == 125 and "would destroy the input" in result.stderr
    assert trace.read_text() == KNOWN


def test_page_on_standard_output_moves_the_text_aside(tmp_path):
    text = pauses(KNOWN, "--html", tmp_path / "page").stdout
    result = pauses(KNOWN, "--html", "-")
    assert (result.stdout, result.stderr) == ((tmp_path / "page").read_text(), text)


def test_trace_with_no_pauses_says_so_and_sends_no_control_characters():
    result = pauses(trace_text([], program="a\033[2J\x9bb"), "--budget=1ms")
    assert_success(result)
    assert "a\\x1b[2J\\xc2\\x9bb (process 7)\nNo pauses in 1.00 s" in result.stdout


def assert_counts_match(report, trace):
    kinds = [each["name"] for each in json.loads(trace.read_text()) if each.get("cat") == "pause"]
    assert kinds
    found = rows(report.partition("Inside pauses")[0])
    assert all(found[kind][0] == str(kinds.count(kind)) for kind in kinds)


def test_recorded_trace_of_format_1_stays_readable():
    assert_counts_match(besom("pauses", SAMPLE).stdout, SAMPLE)


def test_report_on_a_program_agrees_with_its_trace_and_statistics(tmp_path):
    result = besom("pauses", "--trace=trace", "--stats=stats", "--", DEMO, cwd=tmp_path)
    assert_success(result)
    assert "served" in result.stdout and "pause" not in result.stdout
    assert result.stderr == besom("pauses", tmp_path / "trace").stdout
    assert_counts_match(result.stderr, tmp_path / "trace")
    statistics = json.loads((tmp_path / "stats").read_text())
    assert rows(result.stderr)["all pauses"][0] == str(statistics["pause_count"])


def test_budget_covers_child_processes_and_overrides_the_status(tmp_path):
    (tmp_path / "5%p").mkdir()
    command = ["--", "sh", "-c", f"'{DEMO}'; exit 3"]
    assert besom("pauses", "--budget=1000s", *command).returncode == 3
    result = besom("pauses", "--budget=1ns", *command, env={"TMPDIR": tmp_path / "5%p"})
    assert result.returncode == 25
    assert "leaky_server (process" in result.stderr


def test_killed_program_still_gets_a_report():
    script = "my $s; $s = 'x' x 1e6 . $_, undef $s for 1 .. 500; kill KILL => $$"
    result = besom("pauses", "--free=ignore", "--", "perl", "-e", script)
    assert result.returncode == -9
    assert "all pauses" in result.stderr and "stops before" in result.stderr


def test_budget_does_not_pass_when_nothing_was_measured():
    static = compile_program("reports_allocator", "-static")
    assert besom("pauses", "--", static).returncode == 0
    result = besom("pauses", "--budget=1s", "--", static)
    assert result.returncode == 125 and "no process used Besom's heap" in result.stderr


def longest_stall(events, *options):
    return re.search(
        r"assists together, took (.*), at", pauses(trace_text(events), *options).stdout
    )[1]


def assists(start, count, length, gap, thread=7):
    times = (start + n * (length + gap) for n in range(count))
    return [{**span("assist", "assist", time, length), "tid": thread} for time in times]


@pytest.mark.parametrize(
    "events, stall",
    [
        (known_events(), "7.00 ms"),
        (assists(0, 20, 16_000, 100), "322 ms"),
        (assists(0, 20, 16_000, 200), "16.0 ms"),
        (assists(0, 1, 4000, 0) + assists(4000, 1, 5000, 0, thread=8), "5.00 ms"),
        (assists(0, 2, 4000, 1000, thread=8) + [span("pause", "young", 4000, 1000)], "9.00 ms"),
        ([span("stall", "stall", 0, 30_000), span("pause", "full", 100, 1000)], "30.0 ms"),
        ([span("concurrent", "mark", 0, 90_000), span("pause", "full", 100, 1000)], "1.00 ms"),
    ],
    ids=["overlap", "run", "gaps", "two threads", "pause between", "wait", "marker thread"],
)
def test_stall_is_what_one_thread_feels(events, stall):
    assert longest_stall(events) == stall


@pytest.mark.parametrize("round", range(20))
def test_longest_stall_matches_a_walk_along_each_thread(round):
    rng = seeded_random()
    time, pieces = 0, []
    for _ in range(60):
        length = rng.choice([1, 5, 100, 900])
        pieces.append((rng.choice([0, 0, 1, 1, 1, 2]), time, length))
        time += length + rng.choice([0, 0, 1, 1, 3, 9, 10])
    longest = 0
    for thread in (1, 2):
        merged = []
        for owner, start, length in pieces:
            if owner in (0, thread) and merged and merged[-1][1] == start:
                merged[-1][1] += length
            elif owner in (0, thread):
                merged.append([start, start + length])
        for (before, gap), (start, end) in zip([(-9e9, -8e9), *merged], merged):
            if before < 0 or (start - gap) * 100 > max(gap - before, end - start):
                first = start
            longest = max(longest, end - first)
    events = [
        {**span("assist" if owner else "pause", "x", start, length), "tid": owner}
        for owner, start, length in pieces
    ]
    statuses = [
        pauses(trace_text(events), f"--stall-budget={us}us").returncode
        for us in (longest, longest - 1)
    ]
    assert statuses == [0, 25]


def test_pause_budget_does_not_hide_a_long_stall():
    text = trace_text([span("pause", "full", 0, 1000), *assists(1000, 20, 16_000, 0)])
    result = pauses(text, "--budget=20ms")
    assert result.returncode == 0 and "But a thread stalled for 321 ms" in result.stdout
    result = pauses(text, "--budget=20ms", "--stall-budget=20ms")
    assert result.returncode == 25
    assert "Over the stall budget of 20.0 ms: a thread stalled for 321 ms." in result.stdout


@pytest.mark.parametrize(
    "flags, orders, words",
    [
        (
            ["--reclaim=off"],
            "leak 60\n",
            r"the option reclaim is off\. The heap reached 6\d\.\d MiB",
        ),
        (
            [],
            "leak 3\n",
            r"never grew enough to need a collection\. The heap reached [34]\.\d+ MiB",
        ),
    ],
)
def test_run_without_a_pause_gives_its_heap_and_the_reason(flags, orders, words):
    result = besom("pauses", *flags, "--", compile_program("acts_as_daemon"), input=orders)
    assert re.search(words, result.stderr), result.stderr


def test_first_releases_trace_of_a_large_heap_gets_no_guessed_reason():
    heap = event("heap", "C", 5, args={"heap_bytes": 220 << 20, "live_bytes": 0})
    assert "does not say why. The heap reached 220 MiB." in pauses(trace_text([heap])).stdout


def test_events_ahead_of_a_rotated_traces_header_count():
    stray = json.dumps(span("pause", "full", 0, 9000)) + ",\n"
    text = stray + trace_text(known_events()).replace('"name": "besom"', '"name":"besom"')
    assert "901 pauses" in pauses(text).stdout
