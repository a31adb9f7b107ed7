"""memcached's worker threads return what was stored, while connections come and go."""

import os
import pwd
import random
from concurrent.futures import ThreadPoolExecutor

from pymemcache.client.base import Client

CLIENTS, CONNECTIONS_EACH, REQUESTS_EACH = 4, 20, 1000


def exercise(client, rng, expected, prefix):
    key = f"{prefix}:{rng.randrange(4000)}"
    value = rng.randbytes(rng.choice([10, 100, 1000, 30000]) + rng.randrange(100))
    action = rng.choice(["set", "set", "append", "delete", "get"])
    if action == "set":
        assert client.set(key, value)
        expected[key] = value
    elif action == "append" and key in expected:
        assert client.append(key, value)
        expected[key] += value
    elif action == "delete":
        assert client.delete(key) == (expected.pop(key, None) is not None)
    assert client.get(key) == expected.get(key)


def run_client(port, number):
    rng, expected = random.Random(number), {}
    for _ in range(CONNECTIONS_EACH):
        client = Client(("127.0.0.1", port), default_noreply=False, no_delay=True, timeout=120)
        for _ in range(REQUESTS_EACH):
            exercise(client, rng, expected, number)
        client.stats("slabs")  # one of the few requests that call malloc
        assert client.get_many(list(expected)) == expected
        client.close()


def test_clients_read_back_what_they_stored(soak):
    user = pwd.getpwuid(os.getuid()).pw_name
    command = ["memcached", "-l", "127.0.0.1", "-p", "{port}", "-U", 0, "-u", user, "-m", 1024]
    with soak.server(command, stress="512K") as port, ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(run_client, [port] * CLIENTS, range(CLIENTS)))
