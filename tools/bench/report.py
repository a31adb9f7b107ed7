"""The tables that the benchmarks print."""

from statistics import geometric_mean, median

from measure import Sample

# For one workload: each heap's samples. The first heap is the baseline.
Results = dict[str, list[Sample]]

METRICS = {"seconds": "time, s", "peak_mib": "peak, MiB", "stall_ms": "stall, ms"}


def values_of(samples: list[Sample], metric: str) -> list[float]:
    return [value for sample in samples if (value := getattr(sample, metric)) is not None]


def ratio_to_baseline(results: Results, heap: str, metric: str) -> float:
    baseline = median(values_of(next(iter(results.values())), metric))
    return median(values_of(results[heap], metric)) / baseline if baseline else float("inf")


def cell(results: Results, heap: str, metric: str) -> str:
    values = values_of(results[heap], metric)
    middle = median(values)
    spread = (max(values) - min(values)) / middle if middle else 0
    return f"{middle:#12.4g} {spread:6.0%} {ratio_to_baseline(results, heap, metric):7.2f}x"


def workload_table(name: str, results: Results) -> str:
    metrics = [metric for metric in METRICS if values_of(next(iter(results.values())), metric)]
    heading = "".join(f"{METRICS[metric]:>12} spread    ratio" for metric in metrics)
    rows = (f"  {heap:14}" + "".join(cell(results, heap, m) for m in metrics) for heap in results)
    return "\n".join([f"{name:16}{heading}", *rows])


def means_table(name: str, workloads: list[Results]) -> str:
    """Geometric means of the ratios, for the heaps that ran all of the workloads."""
    lines = [f"{name:24}    time  memory  worst time"]
    for heap in workloads[0]:
        if all(heap in results for results in workloads):
            times = [ratio_to_baseline(results, heap, "seconds") for results in workloads]
            peaks = [ratio_to_baseline(results, heap, "peak_mib") for results in workloads]
            means = f"{geometric_mean(times):7.2f}x{geometric_mean(peaks):7.2f}x"
            lines.append(f"  {heap:22}{means}{max(times):11.2f}x")
    return "\n".join(lines)
