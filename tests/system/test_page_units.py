"""Pages spell sizes and times exactly as the terminal does."""

from support import ROOT, command_parts, compile_program, run, seeded_random


def test_scripts_and_command_give_the_same_labels(browser):
    chance = seeded_random()
    edges = [0, 999, 1000, 1023, 1024, 1152, 1408, 9995, 10235, 10496, 99_950, 100_500, 2**50]
    numbers = edges + [int(2 ** chance.uniform(0, 44)) for _ in range(2000)]
    program = compile_program("checks_units", *command_parts("support/units"), "-lm")
    script = """return arguments[0].map(number =>
        [formatBytes(number), formatDuration(number / 1e6), formatPercent(number / 400)].join())"""
    labels = browser.execute_script((ROOT / "tools/viewer/units.js").read_text() + script, numbers)
    assert labels == run(program, *numbers).stdout.splitlines()
