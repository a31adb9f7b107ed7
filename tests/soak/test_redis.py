"""redis-server keeps its data right under load, and saves it right from a forked child."""

import random

import redis

from support import started

KEYS = 20000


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
