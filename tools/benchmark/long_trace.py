"""Prints a synthetic trace, for timing `loopswap report`. Usage: long_trace.py SAMPLES"""

import json
import random
import sys

REGIONS, VARIANTS, BATCH = 20, 10, 50


def record(kind: str, **fields: object) -> None:
    print(json.dumps({"type": kind, **fields}, separators=(",", ":")))


def main(samples: int) -> None:
    draw = random.Random(1).randrange
    record("header", format="loopswap-trace", version=1, command=["synthetic"], mode="adapt")
    record("counters", source="hardware", events=["L1", "L2"])
    for region in range(REGIONS):
        record("region", region=region, kernel=f"kernel{region}")
        record("shape", region=region, shape=0)
        for variant in range(VARIANTS):
            record("variant", region=region, shape=0, variant=variant, schedule=f"s{variant}")
    for batch, first in enumerate(range(0, samples, BATCH)):
        calls = range(first, min(first + BATCH, samples))
        variant = batch // REGIONS % VARIANTS
        record(
            "samples",
            t=calls[-1] * 100_000,
            region=batch % REGIONS,
            shape=0,
            variant=variant,
            at=[call * 100_000 for call in calls],
            call=list(calls),
            ns=[90_000 - 7000 * variant + draw(3000) for _ in calls],
            thread=[0] * len(calls),
            counts=[[misses + draw(500) for _ in calls] for misses in (9000, 2000)],
        )
    record("end", t=samples * 100_000)


if __name__ == "__main__":
    main(int(sys.argv[1]))
