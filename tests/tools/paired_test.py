"""The comparison of whole commands in turns: its statistics, its order and its failures."""

import json
import math
import sys
from random import Random
from statistics import geometric_mean, median
from typing import Any

from tool_case import ROOT, Case, main

sys.path.append(str(ROOT / "tools/benchmark"))
from paired import balanced_orders, speed_up, student_quantile

TOOL = (sys.executable, "-B", str(ROOT / "tools/benchmark/commands.py"))


class Statistics(Case):
    def test_quantiles_are_those_of_the_tables(self) -> None:
        known = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 9: 2.262, 30: 2.042, 1000: 1.962}
        for degrees, quantile in known.items():
            self.assertAlmostEqual(student_quantile(degrees), quantile, places=3)

    def test_an_interval_is_the_one_worked_out(self) -> None:
        # Ratios of 1, 2 and 4: their binary logarithms have mean 1 and deviation 1.
        gain = speed_up([3, 10, 8], [3, 5, 2])
        margin = 4.302653 / math.sqrt(3)
        self.assertAlmostEqual(gain.estimate, 2)
        self.assertAlmostEqual(gain.low, 2 ** (1 - margin), places=5)
        self.assertAlmostEqual(gain.high, 2 ** (1 + margin), places=5)

    def test_a_change_of_pace_between_rounds_cancels(self) -> None:
        gain = speed_up([3, 30, 12], [2, 20, 8])
        self.assertAlmostEqual(gain.low, 1.5)
        self.assertAlmostEqual(gain.high, 1.5)

    def test_19_intervals_in_20_hold_the_truth(self) -> None:
        random = Random(1)

        def noisy(seconds: float) -> list[float]:
            return [seconds * random.lognormvariate(0, 0.3) for _ in range(4)]

        gains = [speed_up(noisy(3), noisy(2)) for _ in range(1000)]
        self.assertAlmostEqual(sum(g.low < 1.5 < g.high for g in gains), 950, delta=20)

    def test_each_block_has_each_command_in_each_place(self) -> None:
        for count in (2, 3, 5):
            everyone = list(range(count))
            orders = balanced_orders(count, 4 * count + 1, Random(count))
            self.assertEqual([sorted(order) for order in orders], [everyone] * (4 * count + 1))
            for start in range(0, 4 * count, count):
                places = zip(*orders[start : start + count])
                self.assertEqual([sorted(place) for place in places], [everyone] * count)

    def test_the_order_is_random(self) -> None:
        self.assertEqual(len({str(balanced_orders(2, 4, Random(seed))) for seed in range(50)}), 4)


class Commands(Case):
    def report(self, *arguments: str) -> Any:
        return json.loads(self.call(*TOOL, "--json", *arguments).stdout)

    def failure(self, *arguments: str, status: int = 1) -> str:
        ended = self.call(*TOOL, *arguments, status=status)
        self.assertEqual(ended.stdout, "")
        return ended.stderr

    def test_runs_follow_the_reported_order(self) -> None:
        commands = [f"printf {index} >> log" for index in range(3)]
        options = ["--rounds", "4", "--warm-up", "1", "--before", "printf - >> log", "--seed", "7"]
        report = self.report(*options, *commands)
        self.assertEqual(report["orders"], balanced_orders(3, 4, Random(7)))
        timed = "".join(f"-{index}" for order in report["orders"] for index in order)
        self.assertEqual((self.folder / "log").read_text(), f"-0-1-2{timed}")
        self.assertEqual([len(result["seconds"]) for result in report["commands"]], [4, 4, 4])

    def test_the_summary_follows_from_the_times(self) -> None:
        first, second = self.report("--rounds", "3", "true", "echo unchecked")["commands"]
        self.assertEqual((first["command"], first["speed_up"]), ("true", None))
        self.assertEqual(second["median_seconds"], median(second["seconds"]))
        ratio = geometric_mean(first["seconds"]) / geometric_mean(second["seconds"])
        self.assertAlmostEqual(second["speed_up"]["estimate"], ratio)
        self.assertTrue(second["speed_up"]["low"] <= ratio <= second["speed_up"]["high"])

    def test_tables(self) -> None:
        lines = self.call(*TOOL, "true", "true", "--rounds", "2", ":").stdout.splitlines()
        self.assertRegex(lines[0], r"^Command +median s +speed-up +95% interval$")
        self.assertRegex(lines[1], r"^true +[\d.]+$")
        self.assertRegex(lines[3], r"^: +[\d.]+ +[\d.]+ +[\d.]+ to [\d.]+$")
        self.assertIn(r"| : \| : ", self.call(*TOOL, "--markdown", "true", ": | :").stdout)

    def test_only_standard_output_must_agree(self) -> None:
        self.report("--same-output", r"printf '\377'", r"printf '\377'; echo noise >&2")

    def test_a_difference_is_shown(self) -> None:
        message = self.failure("--same-output", "seq 2", "seq 3")
        self.assertIn("differ at line 3", message)
        self.assertRegex(message, "`seq 2`.* printed nothing")
        self.assertRegex(message, r"`seq 3`.* printed '3\\n'")

    def test_every_run_is_compared(self) -> None:
        changing = "echo >> runs; [ $(wc -l < runs) -lt 5 ] || echo changed"
        self.assertIn("changed\\n", self.failure("--same-output", "true", changing))

    def test_a_failing_command_is_named(self) -> None:
        message = self.failure("true", "echo why >&2; exit 3")
        self.assertEqual(message, "commands: `echo why >&2; exit 3` failed with status 3\n  why\n")
        self.assertIn("`./absent` failed with status 127", self.failure("./absent", "true"))
        self.assertIn("`kill $$` failed with signal 15", self.failure("true", "kill $$"))
        self.assertIn("`false` failed", self.failure("--before", "false", "true", "true"))

    def test_slices_let_commands_wait_for_each_other(self) -> None:
        def waits(own: str, other: str) -> str:
            return f"touch {own}; timeout 20 sh -c 'until [ -e {other} ]; do sleep 0.01; done'"

        self.report("--slice", "5", "--rounds", "2", waits("a", "b"), waits("b", "a"))

    def test_slices_stop_detached_processes_and_leave_none_stopped(self) -> None:
        detached = "setsid -f sh -c 'echo $$ > pid; until [ -e seen ]; do sleep 0.01; done; >left'"
        owner = f"{detached}; timeout 20 sh -c 'until [ -e left ]; do sleep 0.01; done'"
        stopped = "[ -s pid ] && grep -qs State:.T /proc/$(cat pid)/status"
        watcher = f"timeout 20 sh -c 'until {stopped}; do sleep 0.01; done'; s=$?; >seen; exit $s"
        options = ["--slice", "5", "--rounds", "2", "--before", "rm -f pid seen left"]
        self.report(*options, owner, watcher)

    def test_slices_report_failures_and_differences(self) -> None:
        self.assertIn("`exit 3` failed with status 3", self.failure("--slice", "5", ":", "exit 3"))
        self.assertIn("line 3", self.failure("--slice", "5", "--same-output", "seq 2", "seq 3"))

    def test_bad_arguments(self) -> None:
        self.assertIn("positive", self.failure("--slice", "0", "true", "true", status=2))
        self.assertIn("required", self.failure("true", status=2))
        self.assertIn("at least 2", self.failure("--rounds", "1", "true", "true", status=2))
        self.assertIn("negative", self.failure("--warm-up", "-1", "true", "true", status=2))


if __name__ == "__main__":
    main()
