"""The three tables that the benchmark can print."""

from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from harness import CLANG, CONTENDERS, FLAGS, LOOPSWAP, Contender, Harness, Workload, processor
from peak import Peak
from table import Table, figure
from turns import TurnTiming, time_in_turns

# Plain calls of larger products take too long to time, and then even to make once for their bits.
LARGEST_TIMED_PLAIN_PRODUCT = 500
LARGEST_PLAIN_PRODUCT = 1200


def speed_up(runs: dict[str, TurnTiming], name: str, baseline: str = "clang") -> float | None:
    if name not in runs or baseline not in runs:
        return None
    return runs[baseline].ms / runs[name].ms


def mean_speed_up(results: list[dict[str, TurnTiming]], name: str) -> str:
    """Blank unless the contender ran every workload: a mean of fewer would mislead."""
    known = [ratio for runs in results if (ratio := speed_up(runs, name))]
    return figure(geometric_mean(known) if len(known) == len(results) else None)


def describe_method(harness: Harness) -> None:
    print(
        f"\n{processor()}; {' '.join(FLAGS)}. loopswap starts from an empty store\n"
        f"and runs for {harness.seconds:g} s, and then all take short turns. "
        f"Mean of {harness.rounds} such rounds."
    )


def compare_compilers(
    harness: Harness, workloads: list[Workload], names: list[str], with_peak: bool, markdown: bool
) -> None:
    others = names[1:]
    peak = Peak(harness) if with_peak else None
    table = Table(
        ["Workload", "clang ms", *others, *(Peak.HEADINGS if peak else [])],
        [*(workload.name for workload in workloads), "mean with a reference"],
        markdown,
    )
    results: list[dict[str, TurnTiming]] = []
    inexact = False
    for workload in workloads:
        runs = time_in_turns(harness, workload, [CONTENDERS[name] for name in names])
        results.append(runs)
        other_bits = {name for name, run in runs.items() if run.hashes != runs["clang"].hashes}
        inexact = inexact or bool(other_bits)
        ratios = [("~" if n in other_bits else "") + figure(speed_up(runs, n)) for n in others]
        shares = peak.shares(workload, runs["loopswap"].ms) if peak and "loopswap" in runs else []
        table.row([workload.name, f"{runs['clang'].ms:.3f}", *ratios, *shares])

    table.row(["geometric mean", "", *(mean_speed_up(results, name) for name in others)])
    referenced = [runs for runs in results if "reference" in runs]
    if 0 < len(referenced) < len(results):
        table.row(["mean with a reference", "", *(mean_speed_up(referenced, n) for n in others)])
    describe_method(harness)
    if inexact:
        print("~ marks a result whose bits differ from clang's.")
    if peak:
        print(peak.description())


def compare_threads(
    harness: Harness, workloads: list[Workload], threads: int, markdown: bool
) -> None:
    one = replace(LOOPSWAP, name="one", environment={"LOOPSWAP_THREADS": "1"})
    many = replace(LOOPSWAP, name="many", environment={"LOOPSWAP_THREADS": str(threads)})
    headings = ["Workload", "clang ms", "1 thread", f"{threads} threads", "scaling"]
    table = Table(headings, [workload.name for workload in workloads], markdown)
    for workload in workloads:
        runs = time_in_turns(harness, workload, [CLANG, one, many])
        ratios = [speed_up(runs, "one"), speed_up(runs, "many"), speed_up(runs, "many", "one")]
        table.row([workload.name, f"{runs['clang'].ms:.3f}", *map(figure, ratios)])
    describe_method(harness)


def compare_with_blas(harness: Harness, sizes: list[int], markdown: bool) -> None:
    # OpenBLAS picks its own best kernel only when none is forced on it.
    environment = {"OPENBLAS_NUM_THREADS": "1", "OPENBLAS_CORETYPE": None, "OPENBLAS_L2_SIZE": None}
    blas = Contender("openblas", "clang-22", ("-DWITH_BLAS", "-lopenblas"), environment=environment)
    contenders = [CLANG, blas, LOOPSWAP]
    headings = ["Size", *(f"{each.name} Gflop/s" for each in contenders), "share of OpenBLAS"]
    table = Table(headings, [str(size) for size in sizes], markdown)
    for size in sizes:
        # A small product is repeated until the clock can see it.
        repeats = max(1, 4_000_000 // size**3)
        variables = {"DGEMM_SIZE": str(size), "DGEMM_REPEATS": str(repeats)}
        workload = Workload(
            f"dgemm{size}", Path(__file__).resolve().with_name("dgemm.c"), variables
        )
        if size <= LARGEST_TIMED_PLAIN_PRODUCT:
            runs = time_in_turns(harness, workload, contenders)
        elif size <= LARGEST_PLAIN_PRODUCT:
            plain = harness.run(harness.build(CLANG, workload.source), CLANG, workload)
            runs = time_in_turns(harness, workload, [blas, LOOPSWAP], plain.hash)
        else:
            runs = time_in_turns(harness, workload, [blas, replace(LOOPSWAP, exact=False)])
        rates = {name: 2e-6 * size**3 * repeats / run.ms for name, run in runs.items()}
        share = figure(speed_up(runs, "loopswap", "openblas"), ".0%")
        table.row([str(size), *(figure(rates.get(each.name), ".1f") for each in contenders), share])
    describe_method(harness)
