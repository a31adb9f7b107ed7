"""`besom audit` follows every process, loses nothing, and passes only what it has checked."""

import os
import re
import shutil
import signal

import pytest

from support import COMMAND, besom, compile_program, run, started

AS_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="only root can do that")
STARTERS = [
    "execv",
    "execl",
    "fexecve",
    "syscall_execve",
    "vfork",
    "posix_spawn",
    "system",
    "popen",
]


@pytest.fixture(name="worker", scope="module")
def worker_fixture():
    program = compile_program("works_in_processes")
    program.parent.chmod(0o755)
    return program


def audit(worker, links, steps, **keywords):
    return besom("audit", "--", worker, links, *steps.split(), **keywords)


def assert_passed(result, processes):
    assert result.returncode == 0, result.stderr
    assert re.search(rf"no findings in \d+ checks? of {processes} process", result.stderr)


def assert_caught(result):
    assert result.returncode == 24, result.stderr
    assert re.search(r" 48 +later freed .*\n +#0 +work at \S+works_in_processes.c", result.stderr)


def assert_unchecked(result, line, status=125):
    assert result.returncode == status, result.stderr
    assert "no findings in" not in result.stderr
    assert re.search(f"^  {line}", result.stderr, re.MULTILINE), result.stderr


@pytest.mark.parametrize(
    "steps, processes",
    [
        ("allocate daemon sleep work", 2),
        ("allocate fork fork work", 3),
        ("daemon sleep signal_parent sleep work", 2),
        ("bare_fork work", 2),
        ("fork work _exit", 2),
        ("fork work quick_exit", 2),
        ("fork work thread_exit", 2),
        ("fork work sigterm", 2),
        ("fork work sigpipe", 2),
        ("fork work execv", 2),
        ("close work", 1),
        ("no_files work", 1),
        ("no_descriptors work", 1),
        ("no_shmat work", 1),
        pytest.param("allocate chroot work", 1, marks=AS_ROOT),
        ("bad_execve work", 1),
        pytest.param("setuid work", 1, marks=AS_ROOT),
    ],
)
def test_work_is_judged_wherever_it_is_done(worker, steps, processes, tmp_path):
    assert_passed(audit(worker, "plain", steps, cwd=tmp_path), processes)
    assert_caught(audit(worker, "hide", steps, cwd=tmp_path))


@pytest.mark.parametrize("ending", ["sigkill", "inline_exit"])
def test_findings_outlive_their_process(worker, ending):
    assert_caught(audit(worker, "hide", f"fork work {ending}"))


def test_filter_that_spares_the_collector_costs_no_verdict(worker):
    assert_passed(audit(worker, "plain", "no_geteuid work vfork execv"), 2)
    assert audit(worker, "hide", "no_geteuid work").returncode == 24


def test_program_that_a_filter_keeps_from_the_audit_is_unharmed_and_named(worker):
    result = audit(worker, "plain", "no_shmat execv")
    assert_unchecked(result, r"process \d+ \(/bin/true\): Besom never reported .* filter")


@pytest.mark.parametrize("before", ["ulimit -f 0", "export TMPDIR=/dev/full"])
def test_findings_need_no_file(worker, before):
    script = f'{before}; exec "$@"'
    assert_caught(run("sh", "-c", script, "sh", COMMAND, "audit", "--", worker, "hide", "work"))


@AS_ROOT
def test_programs_report_as_several_other_users_at_once(worker):
    folder = worker.parent
    for built in COMMAND, COMMAND.with_name("libbesom.so.0"):
        shutil.copy(built, folder)
    script = 'for user in 1 2 3; do setpriv --reuid=$user "$@" & done; wait'
    command = [folder / "besom", "audit", "--", "sh", "-c", script, "sh", worker]
    assert_passed(run(*command, "plain", "work"), 4)
    assert_caught(run(*command, "hide", "work"))


def test_no_shared_memory_is_left_even_by_a_command_that_is_killed():
    with started([COMMAND, "audit", "--", "sh", "-c", "echo $BESOM_AUDIT_LOG; read x"]) as process:
        segment = process.stdout.readline().partition(":")[0]
        with open("/proc/sysvipc/shm") as listing:
            modes = [fields[2] for fields in map(str.split, listing) if fields[1] == segment]
    assert modes == ["1600"], "private, and to be destroyed with its last user"


def test_command_says_what_it_waits_for(worker):
    result = audit(worker, "plain", "daemon sleep sleep")
    assert re.search(r"waiting for 1 process.*\n  process \d+ \(works_in_proces\)", result.stderr)
    assert_passed(result, 2)


def test_command_does_not_wait_for_a_child_that_it_was_born_with(worker):
    script = 'exec 2> >(cat >&2); exec "$@"'
    result = run("bash", "-c", script, "bash", COMMAND, "audit", worker, "hide", "daemon", "work")
    assert_caught(result)


def interrupt(worker, links, steps, number):
    """Signals the command alone once the program pauses. Gives status, report and survival."""
    with started([COMMAND, "audit", "--", worker, links, *steps.split(), "pause"]) as process:
        paused = int(process.stdout.readline())
        process.send_signal(number)
        process.wait()
        has_survived = os.path.exists(f"/proc/{paused}")
        if has_survived:
            os.kill(paused, signal.SIGKILL)
        return process.returncode, process.stderr.read(), has_survived


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("links, status", [("plain", 0), ("hide", 24)])
def test_signal_is_passed_to_a_daemon_and_the_verdict_follows(worker, number, links, status):
    result, report, has_survived = interrupt(worker, links, "daemon sleep work", number)
    assert (result, has_survived) == (status, False), report


def test_signal_that_ends_the_program_is_passed_to_what_it_leaves(worker):
    status, report, has_survived = interrupt(worker, "plain", "fork work", signal.SIGTERM)
    assert (status, has_survived) == (-signal.SIGTERM, False)
    assert re.search(r"no findings in \d+ checks of 2 processes", report)


def test_daemon_that_will_not_stop_gets_the_verdict_so_far(worker):
    status, report, has_survived = interrupt(worker, "plain", "daemon ignore sleep", signal.SIGTERM)
    assert (status, has_survived) == (125, True)
    assert re.search(r"process \d+ \(works_in_proces\): it is still running", report)


def test_program_that_will_not_stop_gets_the_verdict_so_far_and_is_waited_for(worker):
    with started([COMMAND, "audit", "--", worker, "hide", "ignore", "work", "pause"]) as process:
        paused = int(process.stdout.readline())
        process.terminate()
        assert "The verdict so far" in process.stderr.readline()
        assert "NOT safe" in process.stderr.readline()
        os.kill(paused, signal.SIGKILL)
        assert process.wait() == 24


@pytest.mark.parametrize(
    "steps, reason",
    [
        ("fork allocate sigkill", "it allocated, and was killed"),
        ("fork allocate inline_exit", "it allocated, and .* inline system call"),
        ("daemon sleep allocate sigkill", r"it allocated, and died of signal 9 \(Killed\)"),
        ("seccomp work", "checks were skipped: the program's seccomp filter"),
        ("seccomp allocate _exit", "checks were skipped: the program's seccomp filter"),
        ("obstruct allocate", "checks were skipped: .*thread"),
        ("obstruct work give_way", "checks were skipped: .*thread"),
    ],
)
def test_process_that_allocated_unchecked_is_named_and_does_not_pass(worker, steps, reason):
    assert_unchecked(audit(worker, "plain", steps), rf"process \d+ \({worker}\): {reason}")


@pytest.mark.parametrize("before, status", [("", -signal.SIGHUP), ("handle_sighup", 0)])
def test_signal_under_a_seccomp_filter_has_its_usual_effect(worker, before, status):
    assert audit(worker, "plain", f"{before} seccomp sighup").returncode == status


def test_a_few_skipped_checks_are_explained_and_pass(worker):
    result = audit(worker, "plain", "work work work work obstruct work work give_way")
    assert_passed(result, 1)
    assert re.search(r"\d+ checks? had to be skipped: .*thread", result.stderr)


@pytest.mark.parametrize("steps", ["fork sigkill", "fork inline_exit", "fork _exit"])
def test_child_that_never_allocates_needs_no_check(worker, steps):
    assert_passed(audit(worker, "plain", f"work {steps}"), 2)


@pytest.mark.parametrize("steps", ["exit_at_alarm spin", "threads exit_at_alarm spin"])
def test_process_that_ends_in_the_middle_of_allocating_is_checked(worker, steps):
    for _ in range(10):
        assert_passed(audit(worker, "plain", steps), 1)


def test_shell_script_passes():
    script = "x=$(echo a | tr a b); (true); yes | head -1; missing 2>&-; ls / >/dev/null; exec true"
    for shell in "sh", "bash":
        result = besom("audit", "--", shell, "-c", script)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("starter", STARTERS)
def test_started_program_is_followed_or_missed_aloud(worker, starter):
    assert audit(worker, "plain", f"allocate {starter}").returncode == 0
    assert audit(worker, "plain", starter, env={"PROGRAM": "/missing"}).returncode == 0
    line = "(a process|process \\d+).*: it was started "
    assert_unchecked(audit(worker, "plain", f"clearenv {starter}"), line + "with a cleared env")
    assert_unchecked(audit(worker, "plain", f"no_preload {starter}"), line + "without Besom in LD_")


@pytest.mark.parametrize("starter", ["execv", "vfork", "posix_spawn", "system"])
def test_static_child_is_named(worker, starter):
    static = compile_program("reports_allocator", "-static")
    result = audit(worker, "plain", starter, env={"PROGRAM": f"./{static.name}"}, cwd=static.parent)
    assert_unchecked(result, rf"process \d+ \({static}\): it is statically linked")


@pytest.mark.parametrize("script, status", [("exit 0", 125), ("exit 3", 3)])
def test_static_program_never_passes_but_keeps_its_own_failure(script, status):
    static = compile_program("executes_plainly", "-static")
    result = besom("audit", "--", static, "sh", "-c", script)
    assert "nothing could be checked" in result.stderr
    assert_unchecked(result, r"process \d+ .*: it is statically linked", status)


@AS_ROOT
def test_setuid_child_is_named(worker):
    program = shutil.copy("/bin/true", worker.parent / "setuid")
    os.chown(program, 65534, 0)
    os.chmod(program, 0o4755)
    result = audit(worker, "plain", "vfork", env={"PROGRAM": program})
    assert_unchecked(result, r"process \d+ .*: it is setuid")


def test_child_with_its_own_malloc_is_named(worker):
    own = compile_program("has_own_malloc")
    result = audit(worker, "plain", "vfork", env={"PROGRAM": own})
    assert_unchecked(result, r"process \d+ .*: it has its own malloc")


def test_name_of_a_program_stays_text(worker, tmp_path):
    program = shutil.copy(worker, tmp_path / "a\x1b[2J\nb")
    result = audit(program, "plain", "fork allocate sigkill")
    assert "\x1b" not in result.stderr
    assert_unchecked(result, r"process \d+ \(.*a\\x1b\[2J\\x0ab\): it allocated")


def test_processes_beyond_the_room_to_describe_them_are_counted():
    static = compile_program("executes_plainly", "-static")
    script = f"for i in $(seq 2100); do '{static}'; done; true"
    result = besom("audit", "--", "sh", "-c", script)
    assert_unchecked(result, r"and \d+ that there was no room to describe")
    assert "2100 processes were not checked" in result.stderr


@pytest.mark.parametrize("step", ["io_uring", "inline_io_uring"])
def test_io_uring_is_mentioned(worker, step):
    result = audit(worker, "plain", f"{step} work")
    if result.returncode == 77:
        pytest.skip("the kernel refuses io_uring")
    assert_passed(result, 1)
    assert f"{worker} set up an io_uring" in result.stderr
