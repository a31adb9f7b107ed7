"""C++ and Rust names: demangled, in full for programs, and short for people."""

import json
import re

import pytest

from support import (
    TESTS,
    assert_success,
    besom,
    command_parts,
    compile_program,
    run,
    seeded_random,
)

LONGEST = 100


def shorten(*symbols):
    parts = command_parts("symbols/readable_name", "support/support")
    program = compile_program("checks_short_names", *parts, "-liberty", "-fsanitize=address")
    result = run(program, input="".join(f"{symbol}\n" for symbol in symbols), errors="strict")
    assert_success(result)
    return result.stdout.split("\n")[:-1]


def hunt(tmp_path, program, *flags):
    result = besom("leaks", "--json", tmp_path / "report", *flags, "--", program)
    assert result.returncode == 23, result.stderr
    return result.stderr, json.loads((tmp_path / "report").read_text())["sites"]


def test_text_has_short_names_and_json_and_folded_stacks_have_whole_ones(tmp_path):
    program = compile_program("leaks_through_templates.cc", "-O0")
    folded, snapshot = tmp_path / "folded", tmp_path / "snapshot"
    text, sites = hunt(tmp_path, program, "--folded", folded, "--snapshot", snapshot)
    names = {frame["function"]: frame["short_function"] for s in sites for frame in s["stack"]}
    longest = max(names, key=len)
    assert len(longest) > 1652 and longest in folded.read_text()
    assert longest in run("nm", "--demangle", program).stdout
    shown = set(re.findall(r"^    #\d+ +(.*) (?:at|in) \S+$", text, re.MULTILINE))
    assert "fill_index(std::map<...>&, std::string const&)" in shown
    assert shown <= set(names.values()) and max(map(len, shown)) <= LONGEST
    for name in (longest, names[longest], "fill_index"):
        why = besom("why", snapshot, name)
        assert "Lost, since no root leads there" in why.stdout, why.stderr
        assert max(map(len, why.stdout.splitlines()[1:])) < 4 * LONGEST


LONG = "a" * 90

SHORT_FORMS = {
    "f": "f",
    "parse.constprop.0.cold": "parse",
    "_Znot_mangled": "_Znot_mangled",
    "_ZN4shop6BasketIiE4fillEi": "shop::Basket<int>::fill(int)",
    "_Z4nameB5cxx11RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE": (
        "name(std::string const&)"
    ),
    "_Z4makeIiEPT_v": "make<int>()",
    f"map<key, vector<{LONG}> >::at(int)": "map<key, vector<...> >::at(int)",
    f"box<{LONG}>::operator<(box<int>)": "box<...>::operator<(box<int>)",
    f"box<{LONG}>::operator-><x>()": "box<...>::operator-><x>()",
    f"operator<< <{LONG}>(stream&)": "operator<< <...>(stream&)",
    f"box<((1)>(2)), {LONG}>::operator>>(int)": "box<...>::operator>>(int)",
    f"(anonymous namespace)::task::operator()({LONG}) const": (
        "(anonymous namespace)::task::operator()(...) const"
    ),
    f"<Vec<fn() -> {LONG}> as Drop>::drop": "<Vec<...> as Drop>::drop",
    f"slice::<impl Join<{LONG}> for [S]>::join": "slice::<impl Join<...> for [S]>::join",
    f"{LONG}::{LONG}::end": f"{LONG[:33]}...{LONG[:59]}::end",
}


def test_a_name_loses_what_says_least():
    assert dict(zip(SHORT_FORMS, shorten(*SHORT_FORMS))) == SHORT_FORMS


def test_any_name_comes_out_short_and_as_valid_text():
    generator = seeded_random()
    pieces = [*"<<>>(),: é€", "->", "operator", "operator<", "<impl ", "word", LONG]
    names = ["".join(generator.choices(pieces, k=generator.randrange(80))) for _ in range(3000)]
    names += ["a" + "<" * 100000, "(" * 100000, "a<>" * 100000]
    for name, short in zip(names, shorten(*names)):
        assert short == name if len(name.encode()) <= LONGEST else len(short.encode()) <= LONGEST


@pytest.mark.parametrize("mangling, parameter", [("legacy", "T"), ("v0", "u8")])
def test_rust_names_are_demangled(tmp_path, mangling, parameter):
    source, program = TESTS / "programs/leaks_in_rust.rs", tmp_path / "program"
    flags = ["-g", "-Cprefer-dynamic", "-Crpath", "--crate-name=shop"]
    flags += ["-Csymbol-mangling-version=v0"] * (mangling == "v0")
    assert_success(run("rustc", *flags, source, "-o", program))
    text, (site,) = hunt(tmp_path, program)
    method = f"<shop::cold::Holder<{parameter}> as shop::cold::Lose>::lose"
    functions = [frame["function"] for frame in site["stack"]]
    assert site["bytes"] == 77 and functions[functions.index(method) + 1] == "shop::main"
    assert re.search(rf"{method} at \S*leaks_in_rust.rs:11", text)
    assert not re.search(r"\b_[ZR]\w|\$LT\$|::h[0-9a-f]{16}", " ".join(functions))
    (tmp_path / "known").write_text("leak:shop::cold::Lose>::lose\n")
    assert_success(besom("leaks", "--suppressions", tmp_path / "known", "--", program))
