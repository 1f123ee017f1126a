"""The HTML report in headless Chromium."""

import atexit
import functools
import importlib
import importlib.util
import json
import os
import shutil
import socket
from pathlib import Path
from typing import Any

from tool_case import DATA, TRACE, Case, main

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --window-size=1280,900""".split()
ARROW_DOWN, ENTER = "\ue015", "\ue007"


@functools.cache
def start_browser(chromium: str, driver: str) -> Any:
    """One browser serves all the tests, since starting it takes longer than most of them."""
    webdriver = importlib.import_module("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    browser = webdriver.Chrome(service=webdriver.chrome.service.Service(driver), options=options)
    atexit.register(browser.quit)
    return browser


def record(kind: str, region: int = 0, shape: int = 0, /, **fields: Any) -> dict[str, Any]:
    return {"type": kind, "region": region, "shape": shape, **fields}


def loop(region: int, line: int, *shapes: tuple[float, float], **fields: Any) -> list[Any]:
    """A region, with the time and the time saved of each of its shapes."""
    place = {"kernel": f"module_of_kernels::advance_{line}", "file": "/long/way/to/advance.f90"}
    records = [record("region", region, line=line, **place | fields)]
    for shape, (run_ns, saved_ns) in enumerate(shapes):
        sizes = [{"name": f"extent_{n}", "value": 100 + shape} for n in range(20)]
        records.append(record("shape", region, shape, sizes=sizes))
        records.append(record("summary", region, shape, winner=0, run_ns=run_ns, saved_ns=saved_ns))
    return records


def loop_row(number: int) -> str:
    return f"#time tbody tr:nth-child({number} of :not(.why))"


class PageCase(Case):
    def setUp(self) -> None:
        super().setUp()
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if not importlib.util.find_spec("selenium"):
            self.skipTest("needs python3-selenium")
        if not chromium or not driver:
            self.skipTest("needs chromium and chromium-driver")
        self.browser = start_browser(chromium, driver)
        self.browser.set_window_size(1280, 900)

    def tearDown(self) -> None:
        self.assertEqual(self.browser.get_log("browser"), [])
        events = [json.loads(e["message"])["message"] for e in self.browser.get_log("performance")]
        requests = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
        ours = {r["request"]["url"] for r in requests if r["documentURL"].startswith("file:")}
        self.assertEqual(ours, {(self.folder / "page.html").as_uri()})

    def open(self, trace: Path, address: str = "") -> None:
        self.loopswap("report", trace, "--source-dir", DATA, "-o", "page.html")
        self.browser.get((self.folder / "page.html").as_uri() + address)

    def open_with(self, *records: dict[str, Any], address: str = "") -> None:
        """Opens the usual trace, with these records after it."""
        trace = self.folder / "longer.trace"
        trace.write_text(TRACE.read_text() + "".join(json.dumps(each) + "\n" for each in records))
        self.open(trace, address)

    def chosen(self) -> list[str]:
        """What the controls say, and then what the details show."""
        script = """return [
            ...[...document.querySelectorAll("input:checked")].map((i) => i.parentNode.innerText),
            document.querySelector("#level").value,
            document.querySelector("h2").innerText,
            document.querySelector("#agreement th").innerText,
            document.querySelector("#source h3").innerText.match(/L\\d/)[0]]"""
        return list(self.browser.execute_script(script))

    def find(self, selector: str) -> Any:
        return self.browser.find_element("css selector", selector)

    def column(self, table: str, number: int) -> list[str]:
        cells = self.browser.find_elements("css selector", f"{table} td:nth-child({number})")
        return [cell.text for cell in cells]

    def plotted(self, card: str) -> dict[str, list[dict[str, Any]]]:
        script = "return Chart.getChart(arguments[0]).data.datasets.map(s => [s.label, s.data])"
        return dict(self.browser.execute_script(script, self.find(f"{card} canvas")))


class Page(PageCase):
    def test_sorts_and_selects_by_mouse_and_keyboard(self) -> None:
        self.open(TRACE)
        self.assertEqual(self.find("h1").text, "About 13.6× as fast as on the original code")
        self.assertIn("50.2 s saved, net of tuning", self.find("#overview").text)
        self.assertEqual(self.column("#time", 4), ["92.5%", "2.5%", "5.0%"])
        self.assertIn("agrees", self.find("#agreement").text)
        self.assertIn("reverse(k) was refused: it breaks a dependence", self.find("#refusals").text)

        self.find("#variants th:nth-child(5) button").click()
        self.assertEqual(self.column("#variants", 5), ["4 ms", "12 ms", "60 ms"])
        self.find("#variants th:nth-child(5) button").send_keys(ENTER)
        self.assertEqual(self.column("#variants", 5), ["60 ms", "12 ms", "4 ms"])

        self.find("#variants tr:nth-child(2) input").click()
        self.assertEqual(self.find("#loops-2 pre").text, "for k\n  for i\n    for j")
        self.browser.switch_to.active_element.send_keys(ARROW_DOWN)
        self.assertEqual(self.find("#loops-1 pre").text, "for i\n  for k\n    for j")

        self.assertEqual(self.column("#source", 2)[5], "1M")
        self.find("#level").send_keys(ARROW_DOWN)
        self.assertEqual(self.column("#source", 2)[5], "200k")

        self.assertIn("// </script><b>bold</b>", self.find("#source").text)
        self.find(f"{loop_row(2)} input").click()
        self.assertEqual(self.find("h2").text, '=operator<"</script>é')
        self.assertIn("Line 10: the loop may not end", self.find("#refusals").text)

    def test_tells_refused_schedules_from_unknown_ones(self) -> None:
        refusal = record("refusal", reason="<b>why</b>", line=5)
        self.open_with(
            refusal | {"schedule": "</script>a", "unknown": False},
            refusal | {"schedule": "b", "unknown": True},
        )
        self.assertEqual(
            self.find("#refusals").text.splitlines()[-2:],
            [
                "Line 5: </script>a was refused: <b>why</b>",
                "Line 5: b may be legal, but the analysis gave up: <b>why</b>",
            ],
        )

    def test_plots_the_figures_of_the_trace(self) -> None:
        local = self.folder / "local.trace"
        local.write_text(TRACE.read_text().replace("node.invalid", socket.gethostname()))
        self.open(local)
        timeline = self.plotted("#timeline")
        self.assertEqual([point["y"] for point in timeline["#1 winner"]], [4.2e6, 4e6, 3.9e6])
        self.assertEqual(timeline["swap"][0]["x"], 1.5e8)
        agreement = [(point["x"], point["y"]) for point in self.plotted("#agreement")["L1"]]
        self.assertEqual(agreement, [(8.7e6, 8.9e6), (1e6, 1.02e6)])
        self.assertEqual([p["y"] for p in self.plotted("#counters")["#0 original"]], [8.8e6, 9e6])
        roofline = self.plotted("#roofline")
        self.assertEqual(roofline["#1 winner"][0]["y"], 32)
        self.assertGreater(roofline["double roof"][-1]["y"], 0)

        for lines in (1, 4, 5, 11):
            local.write_text("".join(TRACE.read_text().splitlines(keepends=True)[:lines]))
            self.open(local)
            self.assertIn("has no end", self.find(".warning").text)

    def test_the_address_and_the_controls_agree_with_the_details(self) -> None:
        self.open(TRACE, "#loop=0&variant=2&level=L2")
        opened = ["multiply", "✕ #2", "L2", "multiply", "#2", "L2"]
        self.assertEqual(self.chosen(), opened)

        self.find("#variants tr:nth-child(1) td:nth-child(5)").click()
        original = ["multiply", "■ #0 original", "L2", "multiply", "#0", "L2"]
        self.assertEqual(self.chosen(), original)
        self.assertTrue(self.browser.current_url.endswith("#loop=0&shape=0&variant=0&level=L2"))
        self.find(f"{loop_row(2)} td:nth-child(3)").click()
        self.assertEqual(self.find("h2").text, '=operator<"</script>é')
        self.browser.back()
        self.assertEqual(self.chosen(), original)
        self.browser.get("about:blank")
        self.browser.back()
        self.assertEqual(self.chosen(), original)
        self.browser.back()
        self.assertEqual(self.chosen(), opened)

        self.open(TRACE, "#loop=99&variant=x&level=<b>")
        self.assertEqual(self.chosen(), ["multiply", "● #1 winner", "L1", "multiply", "#1", "L1"])

    def test_keeps_the_sort_and_the_level(self) -> None:
        self.open(TRACE)
        self.find("#variants th:nth-child(5) button").click()
        self.find("#level").send_keys(ARROW_DOWN)
        self.assertEqual(self.column("#variants", 5), ["4 ms", "12 ms", "60 ms"])
        for row in (2, 1):
            self.find(f"{loop_row(row)} input").click()
        self.assertEqual(self.column("#variants", 5), ["4 ms", "12 ms", "60 ms"])
        self.assertEqual(self.column("#variants", 8), ["200k", "–", "8M"])

    def test_gives_each_source_loop_one_row(self) -> None:
        self.open_with(
            *loop(3, 7, (4e7, -1e7), (2e7, 0)), *loop(4, 7, (5e7, -2e7)), *loop(5, 9, (1e7, 8e7))
        )

        def shown(number: int) -> list[str]:
            return self.column("#time tr:not(.shape, .why)", number)

        self.assertEqual(shown(3), ["3.7 s", "110 ms", "100 ms", "10 ms", "80 ms"])
        self.assertFalse(self.find("#time .shape").is_displayed())
        self.find("#time th:nth-child(6) button").click()
        self.assertEqual(shown(6), ["50.2 s", "80 ms", "none", "30 ms lost", ""])
        self.assertEqual(self.find("#time .fold").text, "3 shapes")
        self.find("#time .fold").click()
        self.assertEqual(self.column("#time .shape", 2), ["50 ms", "40 ms", "20 ms"])
        self.find(f"{loop_row(7)} td:nth-child(2)").click()
        self.assertIn("extent_19=101", self.find("#shape .muted").text)
        self.browser.refresh()
        self.assertTrue(self.find("#time .shape input:checked").is_displayed())

    def test_accounts_for_the_time_and_advises_on_each_large_loop(self) -> None:
        unwatched = record("summary", 3, winner=0, run_ns=2e7, estimated_unwatched_ns=1e8)
        self.open_with(*loop(3, 7, (0, 0)), unwatched, *loop(4, 9, (4e6, 0)))
        self.assertEqual(
            self.find("#coverage ul").text.splitlines(),
            ["92.5% sped up", "0.0% tried without gain", "3.1% not yet tried", "2.5% refused"]
            + ["1.9% elsewhere"],
        )
        self.assertIn("2.5% of the time is estimated", self.find("#coverage").text)
        self.assertEqual(self.column("#time", 3), ["3.7 s", "~120 ms", "100 ms", "4 ms", "76 ms"])
        _, untried, refused = self.column("#time .why", 1)
        self.assertRegex(untried, r"^Line 7: the run ended before .*\nRun loopswap tune")
        self.assertIn("Line 10: the loop may not end", refused)
        self.find(f"{loop_row(2)} + .why").click()
        self.assertEqual(self.find("#finding").text, untried)
        self.find(f"{loop_row(4)} input").click()
        self.assertIn("Line 9: the run ended", self.find("#finding").text)

    def test_names_the_next_command_if_one_helps(self) -> None:
        self.open(TRACE)
        self.assertEqual(self.browser.find_elements("css selector", "#next"), [])
        self.open_with(*loop(3, 7, (1e9, 0)))
        self.assertRegex(self.find("#next").text, r"^To gain more, try loopswap tune -- \./solver")

    def test_lists_the_places_that_only_the_profiler_saw(self) -> None:
        markup = "<img src=x>"
        reason = {"line": 8, "text": f"calls {markup}"}
        places = [
            {"kind": "loop", "kernel": "log", "file": "a.c", "line": 7, "ns": 1.2e8, "reason": reason},
            {"kind": "function", "kernel": markup, "ns": 6e7},
        ]
        self.open_with({"type": "profile", "period_ns": 1e6, "places": places})
        self.assertEqual(
            self.find("#coverage ul").text.splitlines()[-3:],
            ["3.0% in loops that cannot be tuned", "1.5% outside any loop", "0.5% elsewhere"],
        )
        self.assertEqual(self.column("#time", 3)[:4], ["3.7 s", "~120 ms", "100 ms", "60 ms"])
        self.assertEqual(self.column("#time tr:not(.why)", 1)[3], "Outside loops")
        self.assertEqual((self.column("#outside", 1), self.column("#outside", 3)), ([markup], ["~60 ms"]))
        self.assertIn(f"Line 8: the loop calls {markup}.\nMove the call", self.find("#time").text)
        self.find(f"{loop_row(2)} + .why").click()
        self.assertEqual(self.find("h2").text, "multiply")
        self.assertEqual(self.browser.find_elements("css selector", "img"), [])

    def test_shows_a_run_once_and_says_what_held_tuning_back(self) -> None:
        self.open_with(
            *loop(3, 7, (0, 0), hash="a", run={"first_line": 7, "last_line": 19}),
            record("variant", 3, variant=1, schedule="fuse(i,j)"),
            record("summary", 3, winner=1, run_ns=1.5e8, saved_ns=3e8),
            *loop(4, 7, (4e7, 1e8), hash="b", outer="a"),
            {"type": "end", "held_back_ns": 2e9},
        )
        self.assertEqual(self.column("#time", 2)[1], "advance.f90:7-19, a run of loops")
        self.assertEqual(self.column("#time", 3), ["3.7 s", "150 ms", "100 ms", "50 ms"])
        self.assertEqual(self.column("#time", 6)[1], "400 ms")
        self.assertIn("held back for 50% of the run", self.find("#busy").text)

    def test_fits_many_loops_and_long_text_in_a_narrow_window(self) -> None:
        self.browser.set_window_size(1024, 900)
        schedule = "; ".join(f"vectorize(row_{n}.t.t,16,12,masked)" for n in range(8))
        loops = "for i\n  total[i] = " + " + ".join(["coefficient[i + 1]"] * 12)
        brief = [record("note", level="info", text=f"f, line {n}: too brief") for n in range(70)]
        self.open_with(
            *(each for n in range(3, 1003) for each in loop(n, n, (1e5, 0))),
            *loop(1003, 1003, (1, 0), kernel="ApplyConditionsAtTheBoundaryOfEachMaterialRegion"),
            record("variant", variant=1, schedule=schedule, loops=loops, loop_order="i.t j k i"),
            *(note | {"region": None} for note in brief + brief),
        )
        too_wide = """return [...document.querySelectorAll("html, .scroll, td, pre")]
            .filter((e) => e.scrollWidth > e.clientWidth + 1)
            .map((e) => e.innerText.slice(0, 40))"""
        self.assertEqual(self.browser.execute_script(too_wide), [])
        self.assertEqual(self.column("#variants", 10)[1], schedule)
        self.assertEqual(self.find("#loops-1 pre").text, loops)
        row = self.find(loop_row(3))
        self.assertGreater(self.find("#time .scroll").size["height"] / row.size["height"], 15)
        self.find(f"{loop_row(1002)} input").click()
        self.assertEqual(self.find("h2").text, "module_of_kernels::advance_1002")
        self.assertEqual(
            self.find("#log ul").text.splitlines(),
            ["mark: time loop", "info, for 70 loops or kernels: too brief"],
        )

    def test_shows_the_loop_before_the_lines_that_were_inlined(self) -> None:
        (self.folder / "long.c").write_text("".join(f"line {n}\n" for n in range(1, 400)))
        misses = [{"line": n, "levels": []} for n in (10, 11, 101, 300)]
        self.open_with(
            *loop(3, 100, (1e6, 0), file="long.c"),
            record("variant", 3, variant=0, schedule="original", predicted_by_line=misses),
            address="#loop=3",
        )
        numbers = [*range(98, 105), 300, 10, 11]
        self.assertEqual(self.column("#source", 3), [f"line {n}" for n in numbers])
        self.assertEqual(self.column("#source .gap", 1)[-1], "Inlined from earlier in the file")

    def test_says_how_far_each_figure_can_be_trusted(self) -> None:
        times = {"median_ns": 3.9e6, "low_ns": 3.9e6, "high_ns": 3.9e6, "state": "lost"}
        misses = {"source": "simulated", "measured": [{"level": "L1", "misses": 5}]}
        self.open(TRACE)
        self.assertIn("agrees within 1.35×", self.find("#agreement").text)
        self.assertNotRegex(self.find("#shape").text, "guess|significant")
        self.open_with(record("result", variant=2, samples=2, guessed_share=0.4, **times, **misses))
        intervals = ["too few calls", "3.9 ms to 4.2 ms", "too few calls"]
        self.assertEqual(self.column("#variants", 6), intervals)
        self.assertRegex(self.find("#variants p").text, "#2 looks faster than #1, but.*significant")
        self.assertEqual(self.column("#variants", 9)[2], "5\npartly guessed")
        self.find("#variants tr:nth-child(3) input").click()
        self.assertIn("guessed 40.0% of the addresses", self.find("#agreement").text)

    def test_counts_the_calls_after_the_last_totals_of_a_truncated_trace(self) -> None:
        lines = TRACE.read_text().splitlines(keepends=True)[:11]
        early = record("summary", t=1.3e8, calls=2, winner=0, run_ns=1.2e8)
        lines.insert(6, json.dumps(early) + "\n")
        (self.folder / "cut.trace").write_text("".join(lines))
        self.open(self.folder / "cut.trace")
        self.assertIn("at least 5 calls in 132 ms", self.find("#shape .muted").text)
        self.assertEqual(self.column("#variants", 4), ["2", "3"])
        self.assertEqual(self.column("#time tr:not(.why)", 1), ["multiply", "Not recorded"])
        self.assertEqual(self.column("#time", 3), ["132 ms", "67.9 ms"])

    def test_names_stay_text(self) -> None:
        markup = "<img src=x onerror=alert(1)><!--</script>&amp;"
        self.open_with(
            *loop(3, 1, (9e9, 0), (1, 0), kernel=markup, file=markup),
            record("shape", 3, 0, symbolic=[markup], remarks=[{"text": markup}]),
            record("phase", 3, 0, phase="retired", reason=markup),
            record("variant", 3, variant=0, schedule=markup, loops=markup, loop_order=markup),
            record("note", 3, level="warning", text=markup),
        )
        for part in ("#time", ".why", "#finding", "h2", "#variants", "#loops-0", "#refusals", "#log"):
            self.assertIn(markup, self.find(part).text)
        self.assertEqual(self.browser.find_elements("css selector", "img"), [])


if __name__ == "__main__":
    main()
