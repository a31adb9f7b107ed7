"""redis-server keeps its data right under load, and saves it right from a forked child."""

import random
import re
from pathlib import Path

import redis

from confinement import as_unit
from memory import assert_flat_under_load
from support import assert_success, run, started

KEYS = 20000
UNIT = Path("/lib/systemd/system/redis-server.service")


def server_command(folder):
    return [
        "redis-server",
        "--bind",
        "127.0.0.1",
        "--port",
        "{port}",
        "--save",
        "",
        "--dir",
        folder,
    ]


def fill(client):
    """Stores values of each type, small and large, and returns what they should read as."""
    rng = random.Random(1)
    stored = {}
    pipeline = client.pipeline(transaction=False)
    for number in range(KEYS):
        items = [rng.randbytes(rng.randint(8, 90)) for _ in range(rng.choice([1, 3, 3, 3, 9, 150]))]
        kind = ["string", "list", "set", "hash"][number % 4]
        key = f"checked:{kind}:{number}"
        if kind == "string":
            stored[key] = b"".join(items)
            pipeline.set(key, stored[key])
        elif kind == "list":
            stored[key] = items
            pipeline.rpush(key, *items)
        elif kind == "set":
            stored[key] = set(items)
            pipeline.sadd(key, *items)
        else:
            stored[key] = {item[:8]: item for item in items}
            pipeline.hset(key, mapping=stored[key])
    pipeline.execute()
    return stored


def wrong_keys(client, stored):
    pipeline = client.pipeline(transaction=False)
    readers = {
        bytes: pipeline.get,
        list: lambda key: pipeline.lrange(key, 0, -1),
        set: pipeline.smembers,
        dict: pipeline.hgetall,
    }
    for key, value in stored.items():
        readers[type(value)](key)
    return [key for key, found in zip(stored, pipeline.execute()) if found != stored[key]]


def test_data_survives_a_benchmark_and_a_background_save(soak, tmp_path):
    with soak.server(server_command(tmp_path), stress="8M") as port:
        client = redis.Redis("127.0.0.1", port)
        stored = fill(client)
        load = ["redis-benchmark", "-h", "127.0.0.1", "-p", port, "-q", "-n", 50000, "-P", 8]
        load += [
            "-r",
            20000,
            "-d",
            200,
            "-t",
            "set,get,incr,lpush,rpop,sadd,hset,zadd,mset,lrange_100",
        ]
        with started(load) as benchmark:
            soak.wait_until(lambda: client.dbsize() > KEYS + 1000)
            client.bgsave()
            soak.wait_until(lambda: not client.info()["rdb_bgsave_in_progress"])
            assert client.info()["rdb_last_bgsave_status"] == "ok"
            assert wrong_keys(client, stored) == []
            output = benchmark.communicate(timeout=1800)
            assert benchmark.returncode == 0, output
        assert wrong_keys(client, stored) == []

    with soak.server(server_command(tmp_path), stress="1M") as port:
        client = redis.Redis("127.0.0.1", port)
        soak.wait_until(lambda: not client.info()["loading"])
        assert wrong_keys(client, stored) == []


def overwrite_keys(port):
    load = ["redis-benchmark", "-h", "127.0.0.1", "-p", port, "-q", "-n", 100000, "-P", 16]
    assert_success(run(*load, "-r", 5000, "-d", 1000, "-t", "set", timeout=1800))


def test_memory_stays_flat_under_the_filter_of_its_unit(soak, tmp_path):
    unit = as_unit(re.findall(r"^SystemCallFilter=(.*)", UNIT.read_text(), re.MULTILINE))
    with soak.server(server_command(tmp_path), under=unit) as port:
        client = redis.Redis("127.0.0.1", port)
        process = client.info()["process_id"]
        assert re.search(r"Seccomp:\s+2", Path(f"/proc/{process}/status").read_text())
        stored = fill(client)
        peak = assert_flat_under_load(process, lambda: overwrite_keys(port))
        client.bgsave()
        soak.wait_until(lambda: not client.info()["rdb_bgsave_in_progress"])
        assert client.info()["rdb_last_bgsave_status"] == "ok"
        assert wrong_keys(client, stored) == []
    soak.assert_collected(process, at_least=20, reclaimed=5 * peak)
