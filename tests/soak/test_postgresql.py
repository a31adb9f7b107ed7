"""A backend of PostgreSQL sorts right, and does not make the shared buffers its own."""

import hashlib
import json

from postgresql import ROWS, server, sort, warm


def test_backend_sorts_beside_large_shared_buffers(soak):
    hashes = sorted(hashlib.md5(b"%d" % number).hexdigest() for number in range(1, ROWS + 1))
    settings = [f"{name}={value}" for name, value in soak.environment().items()]
    with server(settings) as folder:
        warm(folder)
        digest, peak_mib = sort(folder)
    assert digest == hashlib.md5("".join(hashes).encode()).hexdigest()
    assert peak_mib < 400
    statistics = [json.loads(path.read_text()) for path in soak.statistics.iterdir()]
    assert any(process["reclaimed_bytes"] for process in statistics)
    assert not any(process["collections_skipped"] for process in statistics)
