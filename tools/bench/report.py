"""The tables that the benchmarks print."""

from statistics import geometric_mean, median

from catalog import BESOM, FREEING_PEERS, MALLOC_AND_FREE
from measure import Sample
from programs import PROGRAMS

# For one workload: each heap's samples. The first heap is the baseline.
Results = dict[str, list[Sample]]

METRICS = {"seconds": "time, s", "peak_mib": "peak, MiB", "stall_ms": "stall, ms"}

# By the names that workloads/paths.c prints.
PATH_HEADINGS = {
    "allocate": "allocate 32 B",
    "free": "free",
    "store_new": "barrier, new",
    "store_other": "barrier, other",
}


def values_of(samples: list[Sample], metric: str) -> list[float]:
    return [value for sample in samples if (value := getattr(sample, metric)) is not None]


def median_of(samples: list[Sample], metric: str = "seconds") -> float:
    return median(values_of(samples, metric))


def ratio_to_baseline(results: Results, heap: str, metric: str) -> float:
    baseline = median_of(next(iter(results.values())), metric)
    return median_of(results[heap], metric) / baseline if baseline else float("inf")


def cell(results: Results, heap: str, metric: str) -> str:
    values = values_of(results[heap], metric)
    middle = median(values)
    spread = (max(values) - min(values)) / middle if middle else 0
    return f"{middle:#12.4g} {spread:6.0%} {ratio_to_baseline(results, heap, metric):7.2f}x"


def workload_table(name: str, results: Results) -> str:
    metrics = [metric for metric in METRICS if values_of(next(iter(results.values())), metric)]
    heading = "".join(f"{METRICS[metric]:>12} spread    ratio" for metric in metrics)
    rows = (f"  {heap:17}" + "".join(cell(results, heap, m) for m in metrics) for heap in results)
    return "\n".join([f"{name:19}{heading}", *rows])


def table(title: str, headings: list[str], rows: dict[str, list[str]]) -> str:
    """Empty if there are no rows."""
    lines = {title: headings, **{f"  {name}": cells for name, cells in rows.items()}}
    texts = (f"{name:24}" + "".join(f"{x:>16}" for x in cells) for name, cells in lines.items())
    return "\n".join(texts) if rows else ""


def instructions_table(counts: dict[str, dict[str, int]]) -> str:
    rows = {
        heap: [str(paths.get(path) or "-") for path in PATH_HEADINGS]
        for heap, paths in counts.items()
    }
    return table("instructions", list(PATH_HEADINGS.values()), rows)


def means_table(everything: dict[str, Results]) -> str:
    """Geometric means of the ratios, for the heaps that ran all of the programs."""
    programs = [results for name, results in everything.items() if name in PROGRAMS]
    rows = {}
    for heap in programs[0] if len(programs) > 1 else []:
        if all(heap in results for results in programs):
            times = [ratio_to_baseline(results, heap, "seconds") for results in programs]
            peaks = [ratio_to_baseline(results, heap, "peak_mib") for results in programs]
            ratios = geometric_mean(times), geometric_mean(peaks), max(times), max(peaks)
            rows[heap] = [f"{ratio:.2f}x" for ratio in ratios]
    headings = ["time", "memory", "worst time", "worst memory"]
    return table(f"mean of {len(programs)} programs", headings, rows)


def fastest_peer_table(everything: dict[str, Results]) -> str:
    rows, ratios = {}, {}
    for name, results in everything.items():
        if BESOM in results and "glibc" in results:
            times = {peer: median_of(results[peer]) for peer in FREEING_PEERS if peer in results}
            fastest = min(times, key=times.__getitem__)
            time = median_of(results[BESOM]) / times[fastest]
            peak = median_of(results[BESOM], "peak_mib") / median_of(results["glibc"], "peak_mib")
            rows[name] = [fastest, f"{time:.2f}x", f"{peak:.2f}x"]
            ratios[name] = time, peak
    if ratios.keys() >= set(MALLOC_AND_FREE):
        columns = zip(*(ratios[name] for name in MALLOC_AND_FREE))
        rows["malloc and free"] = ["mean", *(f"{geometric_mean(each):.2f}x" for each in columns)]
    return table(BESOM, ["fastest peer", "of its time", "of glibc's peak"], rows)


def startup_table(results: Results) -> str:
    rows = {}
    for heap in results if "glibc" in results else []:
        seconds, mib = (
            median_of(results[heap], metric) - median_of(results["glibc"], metric)
            for metric in ("seconds", "peak_mib")
        )
        rows[heap] = [f"{seconds * 1000:+.3f}", f"{mib:+.2f}"]
    return table("start-up beyond glibc's", ["ms", "MiB"], rows)


def scaling_table(usual: Results, tenfold: Results) -> str:
    """Both make the same allocations, so their times compare as the cost of one does."""
    rows = {
        heap: [f"{median_of(tenfold[heap]) / median_of(usual[heap]):.2f}x"]
        for heap in usual
        if heap in tenfold
    }
    return table("ten times the live heap", ["per allocation"], rows)


def summary_tables(everything: dict[str, Results]) -> list[str]:
    tables = [
        means_table(everything),
        startup_table(everything.get("startup", {})),
        scaling_table(everything.get("forest-1x", {}), everything.get("forest-10x", {})),
        fastest_peer_table(everything),
    ]
    return [text for text in tables if text]
