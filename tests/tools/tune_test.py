"""`loopswap tune`, builds with its winners, and the tutorial."""

import ctypes
import json
import os
import pty
import re
import shutil
import signal
import struct
import subprocess
from pathlib import Path
from typing import Any

from tool_case import DATA, LOOPSWAP, ROOT, Case, main

# Without LLVM's vectors and unrolling the original loses by far, however noisy the machine.
FLAGS = ["-O1", "-lm"]
PRODUCT = ["./tuned", "product", "96", "3"]
SHORT = ["--budget", "0.01"]
# Says on stderr when the first winner runs.
WITNESS = """#include <stdio.h>
int __real_loopswap_winner0_product(void*, void*) __attribute__((weak));
int __wrap_loopswap_winner0_product(void* frame, void* context) {
  fputs("winner\\n", stderr);
  return __real_loopswap_winner0_product(frame, context);
}"""
NEST = """double a[99][99], b[99][99];
__attribute__((noinline)) void steps(int count, int n) {
  for (int t = 0; t < count; t++) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) a[i][j] += b[j][i];
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) b[i][j] += a[j][i] * 0.001;
  }
}
int main(int count, char** words) { for (int i = 0; i < 99; i++) steps(count + 1, count + 98); }"""


class Tuning(Case):
    def setUp(self) -> None:
        super().setUp()
        self.variables = {"LOOPSWAP_STORE": str(self.folder / "store")}
        shutil.copy(DATA / "tuned.c", self.folder)

    def build(self, kernel: str = "product") -> None:
        self.loopswap("cc", "--kernel", kernel, "tuned.c", "-o", "tuned", *FLAGS)

    def tune(self, *arguments: str, status: int = 0, **variables: str) -> str:
        ended = self.loopswap("tune", *arguments, status=status, **self.variables, **variables)
        self.assertNotIn("other results", ended.stderr)
        return ended.stderr

    def stored(self) -> str:
        return self.loopswap("store", "list", status=0, **self.variables).stdout

    def assert_starts_on_a_winner(self, *command: str) -> None:
        frozen = {"LOOPSWAP_MODE": "frozen", "LOOPSWAP_TRACE": "trace", "LOOPSWAP_COUNTERS": "off"}
        printed = self.call(*command, status=0, **self.variables, **frozen).stdout
        self.assertEqual(printed, self.call(*command, LOOPSWAP_MODE="off").stdout)
        (region,) = json.loads(self.loopswap("report", "trace", "--format", "json").stdout)["regions"]
        (shape,) = region["shapes"]
        self.assertEqual([(swap["call"], swap["reason"]) for swap in shape["swaps"]], [(0, "store")])
        self.assertEqual(shape["totals"]["worker_ns"], 0)


class Program(Tuning):
    def test_a_kernel_that_is_called_once_gets_a_winner_and_the_search_resumes(self) -> None:
        self.build()
        (self.folder / "tmp").mkdir()
        script = './tuned product 96 1; stat -c %a "$TMPDIR"/* "$TMPDIR"/*/*.data >&2'
        printed = self.tune(*SHORT, "--", "sh", "-c", script, TMPDIR=str(self.folder / "tmp"))
        self.assertTrue(printed.startswith("700\n600\n"), printed)
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])
        self.assertRegex(printed, r"product \(tuned.c:8\) n=96, 100% .*\n.* a call, now .*x with ")
        self.assertRegex(printed, r"whole program: about [\d.]+x, .*\nNext: loopswap run -- sh -c '.*\n\Z")
        self.assertNotRegex(printed, "[\r\x1b]")
        self.assert_starts_on_a_winner("./tuned", "product", "96", "1")
        self.assertRegex(self.tune(*SHORT, "--", *PRODUCT), r"and \d+ known from the store")

    def test_every_hot_loop_gets_a_variant_and_initialization_gets_none(self) -> None:
        self.loopswap("cc", "--auto", str(DATA / "phases.c"), "-o", "phases", *FLAGS)
        printed = self.tune("--budget", "10", "--details", "--", "./phases", "160", "39")
        self.assertRegex(printed, r"not tuned: first \(phases.c:\d+\).*: it only initializes")
        self.assertNotIn("tuning first", printed)
        self.assertNotIn("first", self.stored())
        for kernel in "second", "third":
            self.assertRegex(printed, rf"\n{kernel} .* in hot loops\n.* a call, now .*x with ")
        frozen = self.call("./phases", "160", "12", status=0, LOOPSWAP_MODE="frozen", **self.variables)
        self.assertEqual(frozen.stdout, self.call("./phases", "160", "12", LOOPSWAP_MODE="off").stdout)

    def test_a_nest_and_the_loops_inside_it_count_once(self) -> None:
        (self.folder / "nest.c").write_text(NEST)
        self.loopswap("cc", "--kernel", "steps", "nest.c", "-o", "nest", *FLAGS)
        printed = self.tune("--budget", "2", "--details", "--", "./nest")
        self.assertRegex(printed, r"steps \(nest.c:3\).*, 100% of the time in hot loops\n")
        self.assertRegex(printed, r"steps \(nest.c:4\)")

    def test_a_worker_that_never_answers_is_ended_with_the_budget(self) -> None:
        self.build()
        worker = self.folder / "silent"
        worker.write_text("#!/bin/sh\nexec cat <&3 >/dev/null\n")
        worker.chmod(0o700)
        program = ["env", "-u", "LOOPSWAP_WORKER", *PRODUCT]
        printed = self.tune(*SHORT, "--", *program, status=1, LOOPSWAP_WORKER=str(worker))
        self.assertRegex(printed, "not tuned: product .*: planning it took too long for the budget")

    def test_row_pointers_and_subscripts_from_arrays_are_replayed(self) -> None:
        for kernel in "rows", "gather":
            self.build(kernel)
            printed = self.tune(*SHORT, "--", "./tuned", kernel, "512", "2")
            self.assertRegex(printed, r"[1-9]\d* variants? checked")

    def test_an_interrupt_keeps_the_results_and_a_terminal_gets_a_bar(self) -> None:
        self.build()
        ours, theirs = pty.openpty()
        environment = {**os.environ, **self.variables, "TERM": "xterm", "NO_COLOR": "1"}
        command = [LOOPSWAP, "tune", "--budget", "1000", "--", *PRODUCT]
        with subprocess.Popen(
            command, cwd=self.folder, env=environment, stdout=theirs, stderr=theirs
        ) as process:
            os.close(theirs)
            seen = b""
            while not re.search(rb"\r\[[#.]+\] \d+/1000 s, [1-9] tried, best [\d.]+x", seen):
                seen += os.read(ours, 999)
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(), -signal.SIGINT)
        seen += os.read(ours, 9999)
        os.close(ours)
        self.assertIn(b"the results so far are in the store", seen)
        self.assertNotRegex(seen, rb"\x1b\[[\d;]*m")
        self.assertIn("unfinished", self.stored())
        self.assert_starts_on_a_winner(*PRODUCT)

    def test_ranks_pool_their_results(self) -> None:
        if not shutil.which("mpirun"):
            self.skipTest("needs mpirun")
        self.build()
        launch = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"]
        command = [*launch, LOOPSWAP, "tune", "--budget", "2", "--", *PRODUCT]
        printed = self.call(*command, status=0, **self.variables).stderr
        self.assertIn("rank 1: tuning product", printed)
        own = [int(count) for count in re.findall(r"(\d+) variants? checked", printed)]
        (together,) = re.findall(r"(\d+) measured", self.stored())
        self.assertEqual(len(own), 2)
        self.assertGreaterEqual(int(together), max(own))
        self.assertEqual([path.name for path in (self.folder / "store").iterdir()], ["v1"])
        self.assert_starts_on_a_winner(*PRODUCT)

    def test_says_what_is_wrong_before_running_anything(self) -> None:
        for words, status, message in [
            ("", 2, "PROGRAM or FILE"),
            ("--budget 0 -- true", 2, "--budget"),
            ("--set n=1 -- true", 2, "are for a FILE"),
            ("true", 2, "put -- before a program"),
            ("tuned.c --set n=1,,2", 2, "NAME=INTEGER"),
            ("tuned.c -o tuned.c", 2, "would overwrite"),
            ("-o no/where -- true", 1, "cannot write no/where"),
            ("-- ./none", 127, "cannot run ./none"),
            ("-- true", 1, "no hot loop ran"),
        ]:
            self.assertIn(message, self.tune(*words.split(), status=status))
        self.assertIn("would be lost", self.loopswap("tune", "--", "true", status=1).stderr)

    def test_a_limit_on_file_sizes_does_not_harm_the_program(self) -> None:
        self.build()
        script = "ulimit -f 100; " + " ".join(PRODUCT) + " && echo survived >&2"
        printed = self.tune("--", "bash", "-c", script, status=1)
        self.assertRegex(printed, "survived\n.*not tuned: product .* File too large")

    def test_tunes_a_program_that_fails_and_ends_as_it_did(self) -> None:
        self.build()
        script = " ".join(PRODUCT) + "; exit 5"
        self.assertIn("ended with status 5", self.tune(*SHORT, "--", "sh", "-c", script, status=5))
        self.assertIn("n=96", self.stored())


class File(Tuning):
    def test_a_sweep_gives_the_winners_that_the_program_looks_up(self) -> None:
        options = ["--kernel", "product", "--set", "n=64,96", "--budget", "4"]
        self.tune("tuned.c", *options, "--", "-O1")
        self.assertIn("n=96", self.stored())
        self.assertIn("n=64", self.stored())
        self.build()
        self.assert_starts_on_a_winner(*PRODUCT)

    def test_bitcode_and_row_pointers(self) -> None:
        flags = ["-O1", "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names"]
        self.call("clang-22", *flags, "-emit-llvm", "-c", "tuned.c", "-o", "other.bc")
        printed = self.tune("other.bc", "--kernel", "rows", "--set", "n=100", *SHORT)
        self.assertRegex(printed, r"rows .* n=100\n.*\n  [1-9]\d* variants? checked")

    def test_refuses_what_it_cannot_make_up(self) -> None:
        self.assertIn("cannot be made up", self.tune("tuned.c", "--kernel", "gather", status=1))
        product = ["tuned.c", "--kernel", "product", "--set"]
        self.assertIn("the sizes are: n", self.tune(*product, "q=1", status=1))
        self.assertIn("nothing runs", self.tune(*product, "n=0", status=1))
        self.assertIn("its functions are", self.tune("tuned.c", "--kernel", "prodcut", status=1))


class Export(Tuning):
    def setUp(self) -> None:
        super().setUp()
        self.build()
        self.loopswap("tune", *SHORT, "-o", "winners", "--", *PRODUCT)
        (self.folder / "witness.c").write_text(WITNESS)

    def export(self, *flags: str, status: int = 0) -> str:
        sources = ["tuned.c", "witness.c", "-Wl,--wrap=loopswap_winner0_product"]
        options = ["--kernel", "product", "--winners", "winners", "-o", "exported"]
        return self.loopswap("cc", *options, *sources, *FLAGS, *flags, status=status).stderr

    def winner_calls(self, *arguments: str, **variables: str) -> int:
        ended = self.call("./exported", "product", *arguments, status=0, **variables)
        plain = self.call("./tuned", "product", *arguments, LOOPSWAP_MODE="off")
        self.assertEqual(ended.stdout, plain.stdout)
        return ended.stderr.count("winner")

    def test_runs_the_winner_only_where_its_guards_hold(self) -> None:
        self.assertEqual(self.export(), "")
        libraries = self.call("ldd", "exported").stdout
        self.assertEqual(set(re.findall(r"(lib\S+?)\.so\S* =>", libraries)), {"libc", "libm", "libgcc_s"})
        self.assertEqual(self.winner_calls("96", "3"), 3)
        self.assertEqual(self.winner_calls("97", "1"), 0)
        self.assertEqual(self.winner_calls("96", "1", "overlap"), 0)
        self.assertEqual(self.winner_calls("96", "1", "upward"), 0)
        self.assertEqual(self.winner_calls("96", "1", LOOPSWAP_MODE=" Off"), 0)

        self.assertEqual(self.export("-static"), "")
        self.assertEqual(self.winner_calls("96", "3"), 3)
        # The table starts with the number of words of instruction sets. Ask for every one.
        symbols = self.call("objdump", "-tF", "-D", "--disassemble=loopswap_winner_table", "exported")
        offset = re.search(r"<loopswap_winner_table> \(File Offset: (\w+)\):", symbols.stdout)
        assert offset
        with (self.folder / "exported").open("r+b") as file:
            file.seek(int(offset[1], 16) + 8)
            file.write(b"\xff" * 8)
        self.assertEqual(self.winner_calls("96", "1"), 0)

    def test_a_stale_illegal_or_damaged_winner_is_never_built_in(self) -> None:
        self.assertRegex(self.export("-ffast-math"), "product .* is stale, so the original code")

        export = self.folder / "winners"
        packet = export.read_bytes()
        payload = packet[24:]
        for schedule in set(re.findall(rb"[a-z]+\([ijk][ -~]*\)", payload)):
            payload = payload.replace(schedule, b"reverse(k)".ljust(len(schedule)))
        xxh3: Any = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
        xxh3.restype, xxh3.argtypes = ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_size_t]
        export.write_bytes(packet[:16] + struct.pack("Q", xxh3(payload, len(payload))) + payload)
        self.assertRegex(self.export(), "is refused, so the original .* dependence on sum")
        self.assertEqual(self.winner_calls("96", "1"), 0)

        export.write_bytes(packet[:-1])
        self.assertIn("winners is not a readable export: it is cut short", self.export(status=1))
        self.assertFalse((self.folder / "exported").exists())


class Symbols(Tuning):
    PINNED = {"LOOPSWAP_SCHEDULE": "vectorize(j,2)"}

    def test_a_backtrace_has_the_kernel_and_line_of_a_variant(self) -> None:
        if not shutil.which("gdb"):
            self.skipTest("needs gdb")
        self.build()
        steps = ["set breakpoint pending on", "break 'product.variant'", "run", "bt"]
        command = ["gdb", "-nx", "-batch", *(f"-ex={step}" for step in steps), "--args", *PRODUCT]
        ended = self.call(*command, status=0, LOOPSWAP_SYMBOLS="gdb", **self.PINNED)
        if "ptrace" in ended.stderr:
            self.skipTest("needs ptrace")
        self.assertRegex(ended.stdout, r"(?s)#0 .*product.variant \(\) at \S*tuned.c:\d+\n.* main ")

    def test_a_jitdump_has_names_and_lines(self) -> None:
        self.build()
        variables = {"LOOPSWAP_SYMBOLS": "jitdump", "JITDUMPDIR": str(self.folder), **self.PINNED}
        self.call(*PRODUCT, status=0, **variables)
        (dump,) = self.folder.rglob("jit-*.dump")
        records: dict[int, bytes] = {}
        rest = dump.read_bytes()[40:]
        while rest:
            kind, size = struct.unpack_from("II", rest)
            records[kind], rest = rest[16:size], rest[size:]
        self.assertTrue(records[0][40:].startswith(b"product:8.shape0.variant1\0"))
        lines = re.findall(rb"(?s)(.)\0{7}/[^\0]*/tuned.c\0", records[2])
        self.assertIn(11, map(ord, lines))
        start, _, first_line = struct.unpack_from("QQQ", records[2])
        self.assertEqual(first_line, start)


class Tutorial(Tuning):
    def test_its_commands_take_the_sample_from_slow_to_exported(self) -> None:
        blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
        (self.folder / "samples").symlink_to(ROOT / "samples")
        # Fewer steps and a shorter search; nothing else changes.
        script = re.sub(r"--budget \d+", "--budget 1", "".join(blocks)).replace(" 250 200", " 250 8")
        script = script.replace(" 500 1000", " 100 20")
        path = f"{Path(LOOPSWAP).parent}:{os.environ['PATH']}"
        ended = self.call("bash", "-ec", script, status=0, PATH=path, **self.variables)
        results = re.findall("mean length after .*", ended.stdout)
        self.assertGreaterEqual(len(results), 4)
        self.assertEqual(len(set(results)), 1)
        self.assertIn("</html>", (self.folder / "chain.html").read_text())
        self.assertNotIn("warning", ended.stderr)
        self.assertNotIn("loopswap", self.call("ldd", "shipped").stdout)
        self.assertIn("loopswap_winner0_multiply", self.call("nm", "shipped").stdout)


if __name__ == "__main__":
    main()
