"""build/demos/refcount-vs-tracing: its results, its page, its cycle detector and its Lisp."""

import array
import json
import sys

import pytest

from doc_examples import assert_as_shown, read_examples, run_examples
from pages import assert_fits, find, texts
from support import BUILD, LINK_SHARED, ROOT, TESTS, assert_success, compile_program, run
from support import seeded_random

DEMO = BUILD / "demos/refcount-vs-tracing"
STRATEGIES = ["refcount", "refcount-cycles", "tracing", "generational"]
WORKLOADS = ["tree", "parent-tree", "ring", "closures"]
BINARY = {"text": False, "errors": None}


def triangle(size):
    return size * (size + 1) // 2


def check_leaks(results, workload, nodes, node_bytes):
    leaked = {
        row["strategy"]: row["leaked_bytes"] for row in results if row["workload"] == workload
    }
    lost = leaked.pop("refcount")
    assert nodes * node_bytes <= lost < 1.001 * nodes * node_bytes
    assert len(leaked) == 3 and all(0 <= size < lost / 100 for size in leaked.values()), leaked


def check_page(browser):
    assert texts(browser, "h2") == WORKLOADS
    for workload in WORKLOADS:
        lines = find(browser, f"#{workload} path.trace")
        assert [line.get_attribute("data-name") for line in lines] == STRATEGIES
        paths = [line.get_attribute("d") for line in lines]
        assert all(path.count("L") > 5 and "NaN" not in path for path in paths)
        # The y of a picture runs downwards, so the least is the most memory.
        ends = [float(path.rpartition(",")[2]) for path in paths]
        assert workload == "tree" or min(ends) == ends[0]


def test_only_plain_counting_leaks_and_the_page_shows_it(browser, open_page, tmp_path):
    result = run(DEMO, "--json", "--html", tmp_path / "page.html")
    assert_success(result)
    results = json.loads(result.stdout)
    assert [(row["workload"], row["strategy"]) for row in results] == [
        (workload, strategy) for workload in WORKLOADS for strategy in STRATEGIES
    ]

    check_leaks(results, "parent-tree", 4_500_000, 48)
    check_leaks(results, "ring", 4_500_000, 32)
    # An environment, two bindings, a closure and a number.
    check_leaks(results, "closures", 400_000, 4 * 32 + 16)
    assert [row["leaked_bytes"] for row in results[:2]] == [0, 0]
    assert all(row["leaked_bytes"] < 1 << 20 for row in results[2:4])

    for row in results:
        large, rounds = (100_000, 3000) if row["workload"] == "closures" else (500_000, 40_000)
        assert row["checksum"] == triangle(large) + rounds * triangle(100)
        assert row["peak_bytes"] > max(row["leaked_bytes"], 10 << 20)
        assert 0 < row["longest_stall_us"] <= row["time_us"]
        assert (row["collections_full"] > 0) == (row["strategy"] != "refcount")
        assert (row["collections_young"] > 0) == (row["strategy"] in STRATEGIES[1::2])

    open_page(tmp_path / "page.html")
    check_page(browser)
    leaked_cells = texts(browser, "td:nth-child(2)")
    assert leaked_cells[::4] == ["0 B", "206 MiB", "137 MiB", "54.9 MiB"]
    for width in (390, 900):
        browser.set_viewport(width, 800)
        assert_fits(browser)


def test_manual_shows_the_real_table_and_keys(tmp_path):
    examples = run_examples(read_examples("docs/refcounting.md"), tmp_path)
    assert len(examples) == 2
    for example in examples:
        assert example.status == 0
        assert_as_shown(example)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["rings"], "no workload is called 'rings'"),
        (["--jason"], "unrecognized option '--jason'"),
        (["--html"], "requires an argument"),
        (["--html", "missing/page.html"], "cannot write missing/page.html"),
    ],
)
def test_bad_argument_is_refused_before_anything_runs(arguments, cause, tmp_path):
    result = run(DEMO, *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (125, "")
    assert cause in result.stderr


def driver():
    parts = "object", "cycles", "meter", "reader", "interpreter"
    sources = [ROOT / f"demos/refcount-vs-tracing/{part}.c" for part in parts]
    return compile_program(
        "uses_demo_objects", *sources, "-Wl,--wrap=calloc,--wrap=free", *LINK_SHARED
    )


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="later CPythons collect at other moments")
def test_detector_leaves_as_many_objects_as_cpython_after_every_step():
    chance = seeded_random()
    # A list that stays, so that the oldest generation has to wait its turn; then random graphs.
    kinds = [1] * 100_000 + chance.choices([0, 1, 2, 3, 4], [48, 1, 5, 38, 8], k=1_000_000)
    steps = bytearray(chance.randbytes(3 * len(kinds)))
    steps[::3] = kinds
    # Few roots, so that cycles form and die young.
    for column in 1, 2:
        steps[column::3] = steps[column::3].translate(bytes(range(4)) * 64)
    ours, theirs = (
        array.array("i", run(*command, input=steps, **BINARY).stdout)
        for command in ([driver()], [sys.executable, TESTS / "programs/obeys_steps.py"])
    )
    assert len(ours) == len(theirs) == len(kinds)
    differing = (step for step, count in enumerate(ours) if count != theirs[step])
    assert next(differing, None) is None


LISP = """
    (define (range from to) (if (= from to) () (cons from (range (+ from 1) to))))
    (define (map change list) (if list (cons (change (car list)) (map change (cdr list))) ()))
    (define (sum list) (if list (+ (car list) (sum (cdr list))) 0))
    (define (account balance)
      (define (deposit amount) (set! balance (+ balance amount)) balance)
      deposit)
    (define savings (account -5))
    (define (repeat times)
      (savings (sum (map (lambda (n) ((account n) times)) (range 0 50))))
      (if (= times 1) (savings 0) (repeat (- times 1))))
    (repeat 300)"""


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_interpreter_gives_the_right_answer_under_each_strategy(strategy):
    options = {"BESOM_OPTIONS": "verify=on:stress=256K"}
    result = run(driver(), STRATEGIES.index(strategy), LISP, env=options)
    assert_success(result)
    value, objects_left = map(int, result.stdout.split())
    assert value == -5 + sum(n + times for n in range(50) for times in range(1, 301))
    assert objects_left > 5 * 50 * 300 if strategy == "refcount" else objects_left == 0


def test_counting_frees_all_of_a_program_that_makes_no_cycle():
    """The list is too long to free by recursion, and the loop to run without tail calls."""
    program = """((lambda (loop) (car (loop loop 500000 ())))
                  (lambda (loop n list) (if (= n 0) list (loop loop (- n 1) (cons n list)))))"""
    assert run(driver(), 0, program).stdout == "1 0\n"


@pytest.mark.parametrize(
    "program, cause",
    [
        ("(+ 1 2", "parentheses do not match"),
        ("(+ 1 2))", "parentheses do not match"),
        ("(+ 1 x)", "x is not defined"),
        ("(1 2)", "expected a function, not a number"),
        ("(car ())", "expected a pair, not ()"),
        ("((lambda (a b) a) 1)", "too few arguments"),
    ],
)
def test_interpreter_names_a_mistake(program, cause):
    result = run(driver(), 0, program)
    assert result.returncode == 1 and cause in result.stderr
