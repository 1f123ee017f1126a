"""What a trace costs a kernel of about 100 microseconds, with the simulator off."""

import argparse
import resource
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

from harness import LOOPSWAP, ROOT, Harness, Workload

WORKLOAD = Workload("short_call", Path(__file__).resolve().with_name("short_call.c"))


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seconds", type=float, default=0.25, help="of each run (default: 0.25)")
    add("--rounds", type=int, default=60, help="pairs of runs (default: 60)")
    add("--loopswap", type=Path, default=ROOT / "build/tools/cli/loopswap", metavar="PROGRAM")
    options = parser.parse_args()
    seconds = options.seconds
    harness = Harness(options.loopswap.absolute(), ROOT / "build/benchmark", seconds)
    program = harness.build(LOOPSWAP, WORKLOAD.source)

    with tempfile.TemporaryDirectory() as store:
        variables: dict[str, str | None] = {"LOOPSWAP_STORE": store, "LOOPSWAP_COUNTERS": "off"}
        contender = replace(LOOPSWAP, environment=variables)
        replace(harness, seconds=2).run(program, contender, WORKLOAD)
        # Both sides then run the same winner, and neither searches on.
        variables["LOOPSWAP_MODE"] = "frozen"

        def microseconds_a_call(trace: Path | None) -> tuple[float, float]:
            before = processor_seconds()
            calls = harness.run(program, contender, WORKLOAD, trace).calls
            return 1e6 * seconds / calls, 1e6 * (processor_seconds() - before) / calls

        trace = Path(store) / "trace"
        rounds = range(options.rounds)
        pairs = [(microseconds_a_call(None), microseconds_a_call(trace)) for _ in rounds]
        print(f"the trace of one run has {trace.stat().st_size} bytes")

    for clock, name in enumerate(("wall time", "processor time of all threads")):
        plain = statistics.median(without[clock] for without, _ in pairs)
        added = [100 * (after[clock] / before[clock] - 1) for before, after in pairs]
        low, middle, high = statistics.quantiles(added, n=4)
        print(f"{name}: {plain:.1f} us a call; tracing adds {middle:+.2f}%", end="")
        print(f" (quartiles {low:+.2f}% and {high:+.2f}%)")
        # A disturbance only ever slows a run down.
        plain, traced = (statistics.quantiles(t[clock] for t in side)[0] for side in zip(*pairs))
        print(f"  at the faster quartile of each side: {plain:.1f} us, {traced / plain - 1:+.2%}")


main()
