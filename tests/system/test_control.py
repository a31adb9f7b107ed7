"""`besom control`."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemons import MIB, await_that, daemon
from support import assert_success, besom

WAYS = ["", "page_tracking=off", "concurrent=off"]


@pytest.mark.parametrize("options", WAYS)
@pytest.mark.parametrize("activity", ["check", "tick 1", "thread"])
def test_collect_reclaims_what_is_lost_and_nothing_else(options, activity):
    with daemon(f"idle=off:verify=on:{options}") as server:
        server.order("keep 40", "burst 60", activity)
        assert f"{server.pid} acts_as_daemon: reclaimed" in server.control("collect")
        status = server.status()
        assert status["reclaimed_bytes"] > 58 * MIB and status["heap_bytes"] < 50 * MIB
        assert server.order("leak 20", "check") == 40
        assert server.finish() == ""


def test_orders_reach_the_descendants_unless_alone():
    with daemon("reclaim=off") as server:
        server.order("child 20", "child 20")
        server.control("--alone", "growth=30")
        server.control("limit=256M", "collect")
        parent, *children = server.status()["processes"]
        assert (parent["growth_percent"], parent["limit_bytes"]) == (30, 256 * MIB)
        assert len(children) == 2
        for child in children:
            assert (child["growth_percent"], child["limit_bytes"]) == (100, 256 * MIB)
            assert child["reclaimed_bytes"] > 19 * MIB


def peak_while_leaking(server):
    peak = 0
    for _ in range(40):
        server.order("leak 4")
        peak = max(peak, server.resident())
    return peak


@pytest.mark.parametrize("order", ["limit=64M", "growth=20"])
def test_setting_holds_the_heap_down(order):
    with daemon("idle=off:young=off:concurrent=off:growth=400") as server:
        server.order("keep 32")
        server.control("collect")
        assert peak_while_leaking(server) > 120 * MIB
        server.control(order, "collect")
        assert peak_while_leaking(server) < 64 * MIB


def test_lower_limit_shrinks_a_process_that_is_asleep():
    with daemon("idle=off") as server:
        server.order("burst 100")
        server.control("limit=64M")
        await_that(lambda: server.resident() < 32 * MIB)
        server.control("limit=off")
        assert "limit_bytes" not in server.status()


def test_reclaim_turns_off_and_on():
    with daemon() as server:
        server.control("reclaim=off")
        server.order("leak 60")
        assert server.status()["collections_full"] == 0
        server.control("reclaim=on")
        server.order("leak 60")
        assert server.status()["reclaimed_bytes"] > 58 * MIB


def test_orders_from_many_at_once_are_all_carried_out():
    with daemon("verify=on") as server, ThreadPoolExecutor(6) as pool:
        server.order("keep 20", "thread")
        orders = ["collect", "growth=50", "reclaim=off", "collect", "limit=1G", "reclaim=on"] * 3
        results = [pool.submit(server.control, order) for order in orders]
        server.order("child 1", "leak 50", "close", f"user {os.getuid()}")
        for result in results:
            result.result()
        assert server.order("check") == 20


@pytest.mark.parametrize("past", ["check", "join"])
def test_only_thread_is_not_stopped_in_its_own_code(past):
    with daemon("idle=off") as server:
        server.order(past, "burst 4", "spin")
        result = besom("control", server.pid, "collect")
        assert result.returncode == 125 and "neither allocates nor waits" in result.stderr
        assert server.status()["collections_full"] == 0
        os.kill(server.pid, signal.SIGUSR1)
        server.process.stdout.readline()
        server.control("collect")


def test_only_thread_with_an_unseen_handler_is_left_asleep():
    with daemon("idle=off") as server:
        server.order("unseen", "nap 4")
        result = besom("control", server.pid, "collect")
        assert result.returncode == 125 and "signal handler" in result.stderr
        assert server.process.stdout.readline() == "0\n"


def test_child_of_a_fork_without_handlers_finds_no_lock_held():
    with daemon("idle=off") as server:
        server.order("keep 20", "clone 18")
        assert server.answer_under_orders() == 0
        assert server.order("check") == 20


def test_handler_that_interrupts_the_allocator_can_fork_during_an_order():
    with daemon("idle=off") as server:
        server.order("keep 4", "handlers 20")
        assert server.answer_under_orders() == 0
        assert server.order("check") == 4


def test_order_that_an_exec_has_lost_is_not_waited_for():
    with daemon() as server, ThreadPoolExecutor(1) as pool:
        server.order("restart")
        result = pool.submit(besom, "control", server.pid, "collect")
        await_that(lambda: server.ask("status")["ordered"])
        os.kill(server.pid, signal.SIGUSR1)
        assert result.result().returncode == 125
        assert "executed another program" in result.result().stderr


def test_snapshot_can_be_taken_between_orders(tmp_path):
    with daemon() as server:
        server.order("keep 2")
        server.control("collect")
        assert_success(besom("snapshot", server.pid, "-o", tmp_path / "heap"))
        server.control("collect")


@pytest.mark.parametrize(
    "orders, message",
    [
        ([], "too few arguments"),
        (["sweep"], "'sweep' is not an order"),
        (["young=off"], "'young=off' is not an order"),
        (["limit"], "needs '=' and a value"),
        (["limit=lots"], "limit cannot be 'lots'"),
        (["reclaim=off", "growth=0"], "growth cannot be '0'"),
        (["limit=" + "0" * 200 + "1G"], "under 128 bytes"),
    ],
)
def test_mistake_is_named_and_changes_nothing(orders, message):
    with daemon() as server:
        result = besom("control", server.pid, *orders)
        assert result.returncode == 125 and message in result.stderr
        assert server.status()["reclaim"]
