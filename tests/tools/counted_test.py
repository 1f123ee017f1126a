"""From perf_event's system calls to the verdicts and the page. See scripted_pmu.cpp."""

import json
import os
from pathlib import Path
from typing import Any

from browser_test import PageCase
from tool_case import DATA, Case, main

BUILD = Path(os.environ["BUILD_DIR"])
LINES = 4000
CACHES = "L1=32K/8/64,L2=2M/16/64,L3=32M/16/64,TLB=8M/8/4K"
STEERING = {"less capacity than assumed", "more capacity than assumed", "conflict misses"}


def trace_with(case: Case, misses: str, caches: str = CACHES, **pmu: str) -> Path:
    source = DATA / "counted.c"
    case.loopswap("cc", "--kernel", "kernel", "-O1", source, "-o", "counted")
    variables = {f"PMU_{name.upper()}": value for name, value in pmu.items()}
    variables |= {
        "PMU_MISSES": misses,
        "LD_PRELOAD": str(BUILD / "tests/counters/libloopswap.so.1"),
        "LOOPSWAP_WORKER": str(BUILD / "tools/worker/loopswap-worker"),
        "LOOPSWAP_CACHES": caches,
        "LOOPSWAP_BUDGET": "100",
        "LOOPSWAP_TRACE": "trace",
    }
    case.assertEqual(case.call("./counted", status=0, **variables).stderr, "")
    return case.folder / "trace"


class Verdicts(Case):
    def original(self, misses: str, **pmu: str) -> tuple[dict[str, Any], dict[str, str]]:
        """Its figures and its last finding, by level. No variant may have one that steers."""
        trace = trace_with(self, misses, **pmu)
        (region,) = json.loads(self.loopswap("report", trace, "--format", "json").stdout)["regions"]
        variants = region["shapes"][0]["variants"]
        self.assertGreater(len(variants), 1)
        self.steering = STEERING & {v["finding"] for each in variants for v in each["verdicts"]}
        # This finding is about the time of a call, and says nothing of the counts.
        verdicts = [v for v in variants[0]["verdicts"] if v["finding"] != "not memory-bound"]
        findings = {verdict["level"]: verdict["finding"] for verdict in verdicts}
        return {entry["level"]: entry for entry in variants[0]["misses"]}, findings

    def test_noise_and_multiplexing_leave_the_agreement(self) -> None:
        figures, findings = self.original(f"{LINES} 0 0", noise="0.2", running="0.4")
        self.assertEqual((findings["L1"], findings["L2"]), ("agrees", "agrees"))
        self.assertEqual(self.steering, set())
        self.assertEqual(figures["L1"]["source"], "hardware")
        self.assertAlmostEqual(figures["L1"]["measured"], LINES, delta=0.2 * LINES)
        self.assertEqual(figures["L1"]["beside"]["source"], "simulated")
        self.assertAlmostEqual(figures["L1"]["beside"]["measured"], LINES, delta=0.02 * LINES)
        text = self.loopswap("report", "trace").stdout
        self.assertRegex(text, r" hardware +original\n +4.00k +4.0\dk .*simulated")

    def test_a_cold_start_is_not_a_smaller_cache(self) -> None:
        figures, findings = self.original(f"{LINES} {LINES} 64", noise="0.1")
        self.assertEqual((findings["L2"], self.steering), ("cold start", set()))
        self.assertLess(figures["L2"]["predicted"], 1)
        self.assertAlmostEqual(figures["L2"]["predicted_cold"], LINES, delta=5)

    def test_more_than_a_cold_start_explains_is_blamed(self) -> None:
        _, findings = self.original(f"{LINES} {1000 * LINES} 0")
        self.assertEqual(findings["L2"], "conflict misses")

    def test_only_an_event_without_prefetches_may_count_few_of_a_stream(self) -> None:
        caches = "L1=16K/8/64,L2=32K/8/64,L3=0"
        _, demand = self.original(f"{LINES} 200 0", counters="3", caches=caches)
        self.assertEqual(demand["L2"], "prefetch")
        _, all_lines = self.original(f"{LINES} 200 0", caches=caches)
        self.assertNotIn(all_lines.get("L2"), ("prefetch", "agrees"))


class CountedPage(PageCase):
    def test_shows_both_sources_and_the_misses_of_each_array(self) -> None:
        self.open(trace_with(self, f"{LINES} {LINES} 0", running="0.5"))
        self.find("#variants label").click()
        rows = list(zip(*(self.column("#agreement", number) for number in (1, 2, 3, 4))))
        self.assertEqual(rows[0], ("L1", "4k", "4k", "hardware"))
        self.assertEqual((rows[1][0], rows[1][3]), ("L1", "simulated"))
        self.assertRegex(" ".join(rows[2]), r"^L2 \S+, cold 4k 4k hardware$")
        self.assertEqual([source for level, _, _, source in rows if level == "L3"], ["simulated"])
        self.assertIn("cold start", self.find("#agreement").text)
        arrays = list(zip(*(self.column("#arrays", number) for number in (1, 2, 3, 4))))
        self.assertEqual(arrays, [("8", "from", "2k", "2k"), ("8", "to", "2k", "2k")])
        self.assertTrue(self.find("#counters canvas").is_displayed())


if __name__ == "__main__":
    main()
