"""node gives the same output as on glibc."""

from support import TESTS, assert_success, run


def test_output_matches(soak):
    job = ["node", TESTS / "soak/node_job.js"]
    expected = run(*job)
    assert_success(expected)
    result = run(*job, env=soak.environment(stress="4M"), timeout=1800)
    assert_success(result)
    assert (result.stdout, result.stderr) == (expected.stdout, expected.stderr)
    soak.assert_collected(result.pid, at_least=20)
