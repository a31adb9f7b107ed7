"""`besom leaks` reports on every process of a run, or names those that it could not check."""

import os
import re
import resource
import signal

import pytest

from snapshots import leaks, totals, valgrind_lost
from support import COMMAND, TESTS, assert_success, besom, compile_program, run

LOST = (123, 1)

needs_jails = pytest.mark.skipif(
    os.geteuid() != 0 or run("unshare", "--pid", "--fork", "--mount-proc", "true").returncode != 0,
    reason="jails and namespaces need root",
)


def program(*flags):
    return compile_program("ends_oddly", *flags)


def assert_checked(result, lost=LOST):
    assert (result.returncode, totals(result.report)) == (23, lost), result.stderr
    assert result.report["unchecked"] == []
    assert result.report["sites"][0]["stack"][0]["function"] == "lose"


def unchecked(result):
    assert "no leaks" not in result.stderr
    return [(entry["program"], entry["reason"]) for entry in result.report["unchecked"]]


@needs_jails
@pytest.mark.parametrize(
    "way",
    "jailed_worker jailed_with_threads_as_nobody born_in_jail new_namespace cloned".split()
    + ["cloned_behind_libc"],
)
def test_a_confined_process_is_reported(way, tmp_path):
    result = leaks("--", program(), way, tmp_path)
    assert_checked(result)
    assert {process["program"] for process in result.report["processes"]} == {str(program())}


@needs_jails
@pytest.mark.parametrize("proc", ["", "--mount-proc"])
def test_processes_with_one_id_in_two_namespaces_stay_apart(proc, tmp_path):
    inside = f'unshare --pid --fork {proc} "$0" lose'
    result = leaks(
        "--snapshot", tmp_path / "kept", "--", "sh", "-c", f"{inside}; {inside}", program()
    )
    ours = [entry for entry in result.report["processes"] if entry["program"] == str(program())]
    assert [(entry["pid"], totals(entry)) for entry in ours] == [(1, LOST), (1, LOST)]
    assert result.report["unchecked"] == [] and "cannot listen" not in result.stderr
    assert len(list(tmp_path.iterdir())) == len(result.report["processes"])


@needs_jails
def test_a_program_spawned_into_a_namespace_is_not_missed_under_its_other_id():
    assert_checked(leaks("--", program(), "spawns_in_namespace", program(), "lose"))


@needs_jails
def test_the_first_process_of_a_namespace_reports_a_fault():
    report = leaks("--", "unshare", "--pid", "--fork", program(), "faults").report
    assert (1, signal.SIGSEGV, LOST) in [
        (entry["pid"], entry["signal"], totals(entry)) for entry in report["processes"]
    ]


@pytest.mark.parametrize("way", ["bare_fork", "becomes_daemon", "without_descriptors"])
def test_an_unusual_end_is_reported(way):
    assert_checked(leaks("--", program(), way))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_an_inline_exit_is_reported_and_keeps_its_status(level):
    assert_checked(leaks("--", program(level), "exit_inline"))
    assert besom("leaks", "--error-exitcode=0", "--", program(level), "exit_inline").returncode == 5


def test_a_go_program_with_cgo_is_reported(tmp_path):
    cache = {"GOCACHE": COMMAND.with_name("go-cache"), "GOPATH": tmp_path, "GOPROXY": "off"}
    source = TESTS / "programs/leaks_from_go.go"
    assert_success(run("go", "build", "-buildvcs=false", "-o", tmp_path / "go", source, env=cache))
    result = leaks("--error-exitcode=0", "--", tmp_path / "go")
    assert (result.returncode, totals(result.report)) == (5, (120, 3))


DEATHS = {
    "faults": signal.SIGSEGV,
    "faults_in_thread": signal.SIGSEGV,
    "overflows_stack": signal.SIGSEGV,
    "aborts": signal.SIGABRT,
    "writes_to_closed_pipe": signal.SIGPIPE,
    "outgrows_file": signal.SIGXFSZ,
    **{f"raises {number:d}": number for number in (signal.SIGHUP, signal.SIGBUS, signal.SIGALRM)},
}


@pytest.mark.parametrize("way", DEATHS)
def test_a_process_that_dies_of_a_signal_reports_and_still_dies_of_it(way):
    def reset():
        signal.signal(DEATHS[way], signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    result = leaks("--error-exitcode=0", "--", program(), *way.split(), preexec_fn=reset)
    assert (result.returncode, totals(result.report)) == (-DEATHS[way], LOST)
    assert result.report["processes"][0]["signal"] == DEATHS[way]
    assert f"died of signal {DEATHS[way]:d} (" in result.stderr


def test_a_limit_on_file_size_costs_no_report():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    result = besom("leaks", "--", program(), "lose", preexec_fn=limit)
    assert (result.returncode, "leaked 123 bytes in 1 block" in result.stderr) == (23, True)


@pytest.mark.parametrize(
    "starter",
    [
        ("sh", "-c", '"$0" "$1"; true'),
        ("sh", "-c", '("$0" "$1"); true'),
        ("bash", "-c", '"$0" "$1" | cat'),
        ("ours", "spawns"),
    ],
)
def test_a_static_child_is_named_in_every_output(starter, tmp_path):
    command = [program() if word == "ours" else word for word in starter]
    command += [program("-static"), "lose"]
    result = leaks("--html", tmp_path / "page", "--error-exitcode=0", "--", *command)
    assert unchecked(result) == [(str(program("-static")), "it is statically linked")]
    assert re.search(r"not checked +\S*ends_oddly .*: it is statically linked", result.stderr)
    assert "it is statically linked" in (tmp_path / "page").read_text()
    strict = besom("leaks", "--require-all", "--error-exitcode=0", "--", *command)
    assert (result.returncode, strict.returncode) == (0, 125)


@pytest.mark.parametrize(
    "script, reason",
    [
        ("env -i {} lose", "cleared environment"),
        ("LD_PRELOAD= {} lose", "without Besom in LD_PRELOAD"),
        ("{} raises 9", "it was killed"),
        ("{} enters_strict_mode", "seccomp filter"),
        ("{} bare_fork_among_threads", "no fork handlers"),
    ],
)
def test_a_child_that_cannot_be_checked_is_named_with_the_reason(script, reason):
    result = leaks("--", program(), "uses_shell", script.format(program()))
    [(name, said)] = unchecked(result)
    assert name == str(program()) and reason in said


def test_a_child_with_its_own_malloc_is_not_called_free_of_leaks():
    own = compile_program("has_own_malloc")
    assert unchecked(leaks("--", program(), "spawns", own)) == [(str(own), "it has its own malloc")]


def test_programs_that_start_or_fail_to_leave_no_gap():
    script = f"absent; /absent; for i in 1 2 3; do {program()} nothing & done; wait; exec env true"
    result = leaks("--require-all", "--", program(), "uses_shell", script)
    assert (result.returncode, result.report["unchecked"]) == (0, [])
    assert leaks("--require-all", "--", program(), "spawns", "/absent").returncode == 0


def test_a_spoiled_pipe_fails_the_run():
    script = """printf %064d 0 >"$(echo "$BESOM_OPTIONS" | sed "s/.*snapshot='//; s/'.*//")" """
    result = leaks("--error-exitcode=0", "--", "sh", "-c", script)
    assert result.returncode == 125 and "written over the pipe" in unchecked(result)[-1][1]


def test_glib_objects_are_found_as_valgrind_finds_them():
    objects = compile_program("leaks_glib_objects", "-l:libgobject-2.0.so.0", "-l:libglib-2.0.so.0")
    assert totals(leaks("--", objects).report) == valgrind_lost(objects) == (4800, 200)


def test_pools_are_turned_off_unless_the_user_has_chosen():
    script = "echo $G_SLICE $PYTHONMALLOC"
    result = besom("leaks", "--", "sh", "-c", script, env={"PYTHONMALLOC": "pymalloc"})
    assert result.stdout == "always-malloc pymalloc\n"


@pytest.mark.parametrize("from_malloc, is_most", [(1 << 20, True), (9 << 20, False)])
def test_a_report_says_when_most_memory_did_not_come_from_malloc(from_malloc, is_most):
    result = leaks("--", program(), "uses_arena", from_malloc)
    assert result.report["processes"][0]["non_malloc_bytes"] == pytest.approx(8 << 20, rel=0.1)
    assert ("did not come from malloc" in result.stderr) == is_most
