"""Puts a kernel's speed beside the best that this machine reaches on one thread."""

import json
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from harness import LOOPSWAP, ROOT, Contender, Harness, Workload
from table import figure


class Peak:
    HEADINGS = ["Gflop/s", "of peak", "GB/s", "of stream"]

    def __init__(self, harness: Harness) -> None:
        self.harness = harness
        flags = ("-std=c++20", f"-I{ROOT}", str(ROOT / "tools/report/measure_peak.cpp"))
        compiler = Contender("clang++", "clang++-22", flags)
        self.program = harness.build(compiler, ROOT / "tools/benchmark/peak.cpp")
        double = self.measure()
        self.gigaflops = {"double": double, "float": 2 * double}

    def measure(self, *arguments: str) -> float:
        return float(subprocess.check_output([self.program, *arguments]))

    def work_per_call(self, workload: Workload) -> tuple[float, float, float]:
        """Flops, bytes touched and the largest footprint, as loopswap counts them in a trace."""
        program = self.harness.build(LOOPSWAP, workload.source)
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder, "trace")
            calls = replace(self.harness, seconds=0.5).run(program, LOOPSWAP, workload, trace).calls
            if not trace.exists():
                return 0, 0, 0
            command = [str(self.harness.loopswap), "report", str(trace), "--format", "json"]
            report = json.loads(subprocess.check_output(command))
        shapes = [shape for region in report["regions"] for shape in region["shapes"]]
        flops, touched = (
            sum(shape[amount] * shape["totals"]["calls"] for shape in shapes) / calls
            for amount in ("flops", "bytes")
        )
        return flops, touched, max((shape["bytes"] for shape in shapes), default=0)

    def shares(self, workload: Workload, ms: float) -> list[str]:
        flops, touched, footprint = self.work_per_call(workload)
        gigaflops, gigabytes = (amount * 1e-6 / ms for amount in (flops, touched))
        kind = "float" if "floats(" in workload.source.read_text() else "double"
        cells = ["-"] * 4
        if flops:
            cells[:2] = figure(gigaflops, ".1f"), figure(gigaflops / self.gigaflops[kind], ".0%")
        if touched:
            stream = self.measure(str(round(footprint)))
            cells[2:] = figure(gigabytes, ".1f"), figure(gigabytes / stream, ".0%")
        return cells

    def description(self) -> str:
        return (
            f"Peak, measured with fused multiply-adds: {self.gigaflops['double']:.1f} Gflop/s in "
            f"double, {self.gigaflops['float']:.1f} in float. GB/s counts each\nbyte of the "
            "kernel's arrays once a call; stream is the speed of reading as many bytes in order."
        )
