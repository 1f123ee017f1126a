"""The HTML report in headless Chromium."""

import importlib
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


class Page(Case):
    def setUp(self) -> None:
        super().setUp()
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        try:
            webdriver = importlib.import_module("selenium.webdriver")
        except ImportError:
            self.skipTest("needs python3-selenium")
        if not chromium or not driver:
            self.skipTest("needs chromium and chromium-driver")
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        service = webdriver.chrome.service.Service(driver)
        self.browser = self.enterContext(webdriver.Chrome(service=service, options=options))

    def tearDown(self) -> None:
        self.assertEqual(self.browser.get_log("browser"), [])
        events = [json.loads(e["message"])["message"] for e in self.browser.get_log("performance")]
        requests = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
        ours = {r["request"]["url"] for r in requests if r["documentURL"].startswith("file:")}
        self.assertEqual(ours, {(self.folder / "page.html").as_uri()})

    def open(self, trace: Path) -> None:
        self.loopswap("report", trace, "--source-dir", DATA, "-o", "page.html")
        self.browser.get((self.folder / "page.html").as_uri())

    def find(self, selector: str) -> Any:
        return self.browser.find_element("css selector", selector)

    def column(self, table: str, number: int) -> list[str]:
        cells = self.browser.find_elements("css selector", f"{table} td:nth-child({number})")
        return [cell.text for cell in cells]

    def plotted(self, card: str) -> dict[str, list[dict[str, Any]]]:
        script = "return Chart.getChart(arguments[0]).data.datasets.map(s => [s.label, s.data])"
        return dict(self.browser.execute_script(script, self.find(f"{card} canvas")))

    def test_sorts_and_selects_by_mouse_and_keyboard(self) -> None:
        self.open(TRACE)
        self.assertEqual(self.find("h1").text, "50.2 s saved, net of tuning")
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
        self.find("#time tr:nth-child(2) input").click()
        self.assertEqual(self.find("h2").text, '=operator<"</script>é')
        self.assertIn("Line 10: the loop may not end", self.find("#refusals").text)

    def test_tells_refused_schedules_from_unknown_ones(self) -> None:
        record = {"type": "refusal", "region": 0, "shape": 0, "reason": "<b>why</b>", "line": 5}
        refused = record | {"schedule": "</script>a", "unknown": False}
        unknown = record | {"schedule": "b", "unknown": True}
        trace = self.folder / "refusals.trace"
        trace.write_text(f"{TRACE.read_text()}{json.dumps(refused)}\n{json.dumps(unknown)}\n")
        self.open(trace)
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


if __name__ == "__main__":
    main()
