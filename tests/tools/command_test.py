"""The loopswap command, as a user calls it."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

from tool_case import LOOPSWAP, ROOT, TRACE, Case, main

# Stands in for a tuned program: writes the trace of rank $1 where LOOPSWAP_TRACE says.
WRITE_TRACE = f"""name=$(printf %s "$LOOPSWAP_TRACE" | sed "s/%r/$1/; s/%p/$$/; s/%%/%/g")
sed "s/pid\\":41/pid\\":4$1/" '{TRACE}' > "$name"
"""


class Explain(Case):
    MATMUL = ROOT / "samples/workloads/matmul.c"

    def explain(self, *options: str, status: int = 0) -> str:
        ended = self.loopswap("explain", self.MATMUL, "--kernel", "kernel", *options, status=status)
        return ended.stdout + ended.stderr

    def test_shows_loops_dependences_and_candidates(self) -> None:
        text = self.explain("--set", "n=100", "--set", "m=200", "--set", "p=300")
        self.assertIn("for k in 0 .. 299", text)
        self.assertIn("flow dependence on sum from line 9 to line 9, carried by k", text)
        self.assertRegex(text, r"Loops after .*vectorize\(")

    def test_lets_the_nests_of_a_function_share_their_arrays(self) -> None:
        (self.folder / "two.c").write_text(
            "void two(double* a, double* b) {\n"
            "  for (int i = 0; i < 8000; i++) a[i] = b[i] / 3;\n"
            "  for (int i = 0; i < 8000; i++) b[i] = a[7999 - i] / 5;\n}"
        )
        text = self.loopswap("explain", "two.c", "--caches", "L2=2M/16/64,L3=0").stdout
        self.assertIn("two as a whole, in turns of the nests at lines 2, 3", text)
        self.assertRegex(text, r"enough to evict all +\S+ +2e\+03 ")

    def test_gives_misses_by_reference_and_a_range_for_indirect_ones(self) -> None:
        (self.folder / "g.c").write_text(
            "void gather(int n, double* y, double* x, int* at) {\n"
            "  for (int i = 0; i < n; ++i) y[i] += x[at[i]];\n}\n"
        )
        text = self.loopswap("explain", "g.c", "--kernel", "gather", "--set", "n=1600000").stdout
        self.assertRegex(text, r"read at:  L1 1e\+05 ")
        self.assertRegex(text, r"read x, indirect:  L1 2e\+05 ")
        self.assertRegex(text, r"L1 in all: from 3e\+05 to 1.9e\+06")

    def test_names_the_dependence_that_a_schedule_breaks(self) -> None:
        text = self.explain("--schedule", "reverse(k)", status=1)
        self.assertRegex(text, r"breaks the \w+ dependence on sum from line 9")

    def test_reads_a_file_of_schedules_as_the_runtime_does(self) -> None:
        file = self.folder / "pins"
        comments = "# This is longer than an argument can be.\r\n" * 4000
        file.write_text(
            f"\ufeffversion 1\r\n{comments}nonsense\r\n[other] nonsense\r\n[KERNEL] reverse(k)\r\n"
        )
        self.assertIn("dependence on sum", self.explain("--schedule", "@pins", status=1))
        file.write_text("[other] reverse(k)\n[kernel] unroll(k, 2)  # It is legal.\n")
        self.assertIn("Loops after unroll(k,2)", self.explain("--schedule", "@pins"))
        file.write_text("[other] reverse(k)\n")
        self.assertIn("for any of these loops", self.explain("--schedule", "@pins", status=1))

    def test_gives_the_line_and_reason_for_a_loop_left_alone(self) -> None:
        (self.folder / "noisy.c").write_text(
            "int rand(void);\nvoid fill(int n, int* a) {\n"
            "  for (int i = 0; i < n; i++)\n    a[i] = rand();\n}\n"
        )
        text = self.loopswap("explain", "noisy.c", "--kernel", "fill").stdout
        self.assertRegex(text, r"noisy.c:3\) runs unchanged: line 4: .*rand")

    def test_gives_a_reason_and_advice_in_the_names_of_the_source(self) -> None:
        (self.folder / "mesh.c").write_text(
            "struct mesh { int* node; double *mass, *force; };\n"
            "void spread(int n, struct mesh* m) {\n  for (int i = 0; i < n; ++i)\n"
            "    m->force[m->node[i]] += m->mass[i];\n}\n"
            "double total(int n, double* x) {\n  double sum = 0;\n  for (int i = 0; i < n; ++i)\n"
            "    sum += x[i];\n  return sum;\n}\n"
        )
        text = self.loopswap("explain", "mesh.c", "--kernel", "spread").stdout
        self.assertRegex(text, r"loop i cannot .* dependence on m\.force from line 4")
        self.assertRegex(text, r"Reason and advice.*\n +line 4: .* m\.force")
        text = self.loopswap("explain", "mesh.c", "--kernel", "total").stdout
        self.assertRegex(text, r"line 9: the reduction into sum .*\n +`LOOPSWAP_FP=fast`")
        self.assertGreater(float(re.findall(r"in vectors, for a predicted ([\d.]+)x", text)[0]), 1)

    def explained(self, *lines: str, options: tuple[str, ...] = ()) -> str:
        (self.folder / "k.c").write_text("".join(line + "\n" for line in lines))
        return self.loopswap("explain", "k.c", *options).stdout

    def test_offers_fast_mode_only_if_nothing_else_is_in_the_way(self) -> None:
        text = self.explained(
            "double f(int n, double* x) { double sum = 0;",
            "  for (int i = 1; i < n; ++i) { sum += x[i];",
            "    x[i] = x[i - 1] / 3; }",
            "  return sum; }",
        )
        self.assertIn("line 3: an iteration may need x from an earlier one", text)
        self.assertNotIn("LOOPSWAP_FP", text)

    def test_shows_no_name_that_the_compiler_made(self) -> None:
        text = self.explained(
            "int pick(int);",
            "void f(int n, int m, int x, int x2, double* a) {",
            "  { int b = pick(0); a[0] = b; }",
            "  int width = n % m, x3 = pick(x);",
            "  for (int b = 1; b < width + x + x2 + x3; ++b) a[b] = a[b - 1] / 3;",
            "  for (int i = 0, end = n & m; i < end; ++i) a[i * (n >> 1)] = a[i] / 3;",
            "}",
        )
        sizes = set(re.findall(r"(\S+)=\d+ \(assumed\)", text))
        self.assertEqual(sizes, {"width", "x", "x2", "x3", "end", "n", "m"})
        self.assertIn("loop b cannot run in vector lanes", text)
        text = self.explained(
            "void g(int n, double* a) { int i = 0, j; ",
            "  for (j = (n ^ 5) + 1; i < j; ++i) a[i] /= a[i + 1]; }",
            options=("--set", "n.expr=7"),
        )
        self.assertIn("for i in 0 .. 7", text)

    def test_names_the_components_of_a_derived_type(self) -> None:
        (self.folder / "m.f90").write_text(
            "module m\ntype cells; real, allocatable :: mass(:,:); end type\n"
            "type tile; integer low; type(cells) field; end type\n"
            "type grid; integer rows, columns; type(tile), allocatable :: tiles(:); end type\n"
            "type(grid) chunk\ncontains\n"
            "subroutine a(t)\ninteger t\ndo i = chunk%tiles(t)%low, 2 * chunk%columns\n"
            "chunk%tiles(t)%field%mass(i,1) = chunk%tiles(t)%field%mass(i-1,1) / 3\nend do\nend\n"
            "subroutine b(c, p, n)\ntype(cells) c\nreal, pointer :: p(:)\n"
            "do i = 1, n\nc%mass(i,1) = c%mass(i,1) / p(i)\nend do\nend\nend module\n"
        )
        text = self.loopswap("explain", "m.f90").stdout
        sizes = set(re.findall(r"(\S+)=\d+ \(assumed\)", text))
        named = {"chunk.columns", "chunk.tiles.field.mass.extent1", "c.mass.extent1", "p.stride1"}
        self.assertLessEqual(named, sizes)
        self.assertEqual([size for size in sizes if re.search(r"\.\d", size)], [])
        self.assertIn("an iteration may need chunk.tiles.field.mass from", text)

    def test_advises_stack_arrays_which_then_help(self) -> None:
        (self.folder / "t.f90").write_text(
            "subroutine f(u, n)\nreal u(n,n)\ndo k = 2, n\n"
            "u(2:k,k) = (u(1:k-1,k) + u(2:k,k-1)) / 3\nend do\nend\n"
        )
        refusal = r"line 4: the size of a temporary .*\n.*`-fstack-arrays`"
        self.assertRegex(self.loopswap("explain", "t.f90").stdout, refusal)
        text = self.loopswap("explain", "t.f90", "--", "-fstack-arrays").stdout
        self.assertRegex(text, r"t\.f90:3\) .*assumed")
        self.assertNotRegex(text, "unchanged\n|size of a temporary")

    def test_says_why_a_side_exit_gets_no_check(self) -> None:
        text = self.explained(
            "void abort(void);",
            "void f(int n, double* a) { for (int i = 1; i < n; ++i) {",
            "  a[i] = a[i] / 3;",
            "  if (a[i] > a[i - 1]) abort(); } }",
        )
        self.assertRegex(
            text,
            r"line 4: the loop can stop here, and .* may read what line 3 has stored to a\n"
            r" +Make that test in a loop of its own",
        )

    def test_advises_on_an_array_that_is_too_long_for_a_variant(self) -> None:
        source = (
            "void f(int n, int m, double* a) { for (int i = 0; i < n; ++i) {",
            "  double row[m];",
            "  for (int j = 0; j < m; ++j) row[j] = a[j * n + i];",
            "  for (int j = 0; j < m; ++j) a[j * n + i] = row[m - 1 - j]; } }",
        )
        refusal = r"line 2: .* every call takes the side exit here\n.* over 16 KiB: allocate it"
        self.assertRegex(self.explained(*source, options=("--set", "m=2049")), refusal)
        self.assertNotRegex(self.explained(*source, options=("--set", "m=2048")), refusal)

    def test_gives_each_loop_left_alone_advice_that_fits(self) -> None:
        text = self.explained(
            "void worker(void); void* malloc(unsigned long);",
            "void a(double* x) { for (int i = 0; i < 3; ++i) x[i] /= 3; }",
            "void b(int n) { while (n--) worker(); }",
            "void c(int n, void** p) { for (int i = 0; i < n; ++i) p[i] = malloc(8); }",
            "void d(int n, long double* x) { for (int i = 0; i < n; ++i) x[i] /= 3; }",
            "void e(int n, volatile int* x) { for (int i = 0; i < n; ++i) *x = i; }",
        )
        advice = re.findall(r"runs unchanged: line \d: (.*)\n +(\w+ \w+)", text)
        self.assertEqual(
            advice,
            [
                ("is too short to be worth tuning", "Leave it"),
                ("calls worker", "Move the"),
                ("calls malloc", "Allocate before"),
                ("computes with values of type 80-bit real", "Compute with"),
                ("makes a volatile access", "Work on"),
            ],
        )

    def test_says_which_sizes_and_strides_it_assumes(self) -> None:
        (self.folder / "halve.f90").write_text(
            "subroutine halve(a)\n  real(8) :: a(:, :)\n  a = a / 2\nend subroutine\n"
        )
        text = self.loopswap("explain", "halve.f90", "--set", "a.extent1=100").stdout
        self.assertRegex(text, r"a.extent1=100(?! \()")
        for words in "a.extent2=256 (assumed)", "a.stride2=800 (assumed)", "are made up":
            self.assertIn(words, text)
        self.assertNotIn("made up", self.explain("--set", "n=m=p=9"))

    def test_refuses_bad_sizes(self) -> None:
        self.assertIn("NAME=INTEGER", self.explain("--set", "n=abc", status=2))
        self.assertIn("the sizes are: m, n, p", self.explain("--set", "q=1", status=1))
        self.assertIn("n has 32 bits", self.explain("--set", "n=99999999999", status=1))
        self.assertIn("nothing runs", self.explain("--set", "n=-5"))


class Run(Case):
    def test_passes_arguments_word_for_word(self) -> None:
        words = ["[1,2]", "", "--help", "--", "report", "a b"]
        for dashes in "--", "":
            ended = self.loopswap("run", *dashes.split(), "printf", "%s|", *words)
            self.assertEqual(ended.stdout, "|".join(words) + "|")

    def test_prints_the_summary_and_leaves_no_file(self) -> None:
        script = WRITE_TRACE + "echo out; exit 7"
        ended = self.loopswap(
            "run", "sh", "-c", script, "-", "0", status=7, TMPDIR=str(self.folder)
        )
        self.assertEqual(ended.stdout, "out\n")
        self.assertIn("winner #1, 15.0x the original's speed, swapped in at call 4", ended.stderr)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_keeps_the_variants_for_the_details(self) -> None:
        program = ["sh", "-c", WRITE_TRACE, "-", "0"]
        brief = self.loopswap("run", "--trace", "t", "--", *program).stderr
        detailed = self.loopswap("run", "--trace", "u", "--details", "--", *program).stderr
        self.assertNotIn("reorder(k, i, j)", brief)
        self.assertIn("reorder(k, i, j)", detailed)
        for text in brief, detailed:
            self.assertRegex(text, r"about 13.6x as fast .*\nNext: loopswap report \S*/[tu] -o .*\n\Z")

    def test_merges_the_ranks_of_a_program_that_changes_directory(self) -> None:
        ranks = 'cd /; for rank in 0 1; do sh -c "$0" - $rank; done'
        ended = self.loopswap("run", "--trace", "[a]%%.%r", "--", "sh", "-c", ranks, WRITE_TRACE)
        self.assertIn("summed over 2 processes", ended.stderr)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["[a]%.0", "[a]%.1"])

    def test_does_not_pass_off_an_old_trace_as_new(self) -> None:
        (self.folder / "old").write_bytes(TRACE.read_bytes())
        self.assertIn("no trace was written", self.loopswap("run", "--trace", "old", "true").stderr)
        self.assertEqual((self.folder / "old").read_bytes(), TRACE.read_bytes())

    def test_keeps_the_status_when_the_trace_is_unreadable(self) -> None:
        ended = self.loopswap("run", "--trace", "t", "sh", "-c", "echo x > t; exit 3", status=3)
        self.assertIn("no summary", ended.stderr)

    def test_refuses_an_unwritable_trace_before_running(self) -> None:
        ended = self.loopswap("run", "--trace", "missing/t", "echo", "ran", status=1)
        self.assertEqual(ended.stdout, "")
        self.assertIn("cannot write missing/t: No such file", ended.stderr)

    def test_ends_like_a_shell_if_the_program_cannot_start(self) -> None:
        self.assertIn("cannot run ./none", self.loopswap("run", "./none", status=127).stderr)
        self.loopswap("run", TRACE, status=126)

    def test_dies_of_the_signal_that_killed_the_program(self) -> None:
        script = WRITE_TRACE + "kill -TERM $$"
        ended = self.loopswap("run", "sh", "-c", script, "-", "0", status=-signal.SIGTERM)
        self.assertIn("winner #1", ended.stderr)

    def test_forwards_signals(self) -> None:
        program = (
            "import signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, [15]);"
            "print(flush=True); sys.exit(9 if signal.sigtimedwait([15], 20) else 0)"
        )
        command = [LOOPSWAP, "run", sys.executable, "-c", program]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert process.stdout
            process.stdout.readline()
            process.terminate()
            self.assertEqual(process.wait(), 9)


class Report(Case):
    def test_takes_the_format_from_the_name_of_the_output(self) -> None:
        pages = [("r.HTML", "<!doctype"), ("r.htm", "<!doctype")]
        for name, start in [*pages, ("r.csv", "kernel,"), ("r", "./solver ran")]:
            self.loopswap("report", TRACE, "-o", name)
            self.assertTrue((self.folder / name).read_text().startswith(start), name)

    def test_warns_beside_the_report_of_a_truncated_trace(self) -> None:
        (self.folder / "cut").write_bytes(TRACE.read_bytes()[:3000])
        ended = self.loopswap("report", "cut", "--format", "JSON")
        self.assertEqual(json.loads(ended.stdout)["regions"][0]["kernel"], "multiply")
        self.assertIn("warning: cut has no end", ended.stderr)

    def test_loses_no_file(self) -> None:
        (self.folder / "t").write_bytes(TRACE.read_bytes())
        self.assertIn("overwrite", self.loopswap("report", "t", "-o", "./t", status=2).stderr)
        self.assertIn("cannot open no", self.loopswap("report", "no", "-o", "t", status=1).stderr)
        self.assertEqual((self.folder / "t").read_bytes(), TRACE.read_bytes())

    def test_fails_if_the_report_cannot_be_written(self) -> None:
        self.assertIn(
            "No space", self.loopswap("report", TRACE, "-o", "/dev/full", status=1).stderr
        )

    def test_compares_two_runs(self) -> None:
        self.assertIn("within noise", self.loopswap("report", TRACE, "--baseline", TRACE).stdout)
        self.loopswap("report", TRACE, "--baseline", TRACE, "--format", "html", status=2)

    def test_colours_only_a_terminal_and_respects_no_color(self) -> None:
        def on_terminal(no_color: str) -> bytes:
            ours, theirs = pty.openpty()
            environment = {"TERM": "xterm", "NO_COLOR": no_color}
            subprocess.run([LOOPSWAP, "report", TRACE], stdout=theirs, env=environment, check=True)
            os.close(theirs)
            with open(ours, "rb") as terminal:
                return terminal.readline() + terminal.readline()

        self.assertIn(b"\x1b[1mTime saved", on_terminal(""))
        self.assertIn(b"\nTime saved", on_terminal("1"))
        self.assertNotIn("\x1b", self.loopswap("report", TRACE, TERM="xterm", NO_COLOR="").stdout)


class Help(Case):
    def commands(self, *path: str) -> list[tuple[str, ...]]:
        listed = self.loopswap(*path, "--help").stdout.partition("Subcommands:")[2].split("\n\n")[0]
        names = re.findall(r"^  (\S+)", listed, re.MULTILINE)
        return [path, *(below for name in names for below in self.commands(*path, name))]

    def test_every_command_has_an_example_and_is_documented(self) -> None:
        manual = self.loopswap("describe", "man").stdout
        guide = (ROOT / "docs/cli.md").read_text()
        self.assertIn(("report",), self.commands())
        for path in self.commands():
            name = " ".join(("loopswap", *path))
            example = self.loopswap(*path, "--help").stdout.partition("Example:")[2]
            self.assertIn(name, example)
            self.assertIn(f".SS \\&{name}\n", manual)
            self.assertTrue(name in guide, f"docs/cli.md lacks {name}")

    def test_the_help_and_the_manual_name_the_same_options(self) -> None:
        option = re.compile(r"--[a-z][a-z-]*")
        helps = "".join(self.loopswap(*path, "--help").stdout for path in self.commands())
        guide = (ROOT / "docs/cli.md").read_text()
        self.assertIn("--list-regions", self.loopswap("cc", "--help").stdout)
        self.assertEqual(set(option.findall(helps)), set(option.findall(guide)))

    def test_a_wrong_command_line_has_status_2(self) -> None:
        for words in ("", "rnu", "run", "run --bad true", "report --top 0 t"):
            self.assertIn("--help", self.loopswap(*words.split(), status=2).stderr)

    def test_completion(self) -> None:
        def complete(*words: str) -> list[str]:
            script = 'eval "$("$0" describe bash)"; COMP_WORDS=(loopswap "$@") COMP_CWORD=$#\n'
            script += '_loopswap; echo "${COMPREPLY[@]}"'
            return self.call("bash", "-c", script, LOOPSWAP, *words).stdout.split()

        self.assertEqual(complete("rep"), ["report"])
        self.assertEqual(complete("report", "t", "--fo"), ["--format"])
        self.assertEqual(complete("report", "--format", "p"), ["perfetto"])
        self.assertEqual(complete("run", "--", "./app", "--tr"), [])

    def test_the_command_does_not_load_llvm(self) -> None:
        libraries = self.call("ldd", Path(LOOPSWAP)).stdout
        self.assertIn("libc.so", libraries)
        self.assertNotIn("LLVM", libraries)


class Worker(Case):
    def test_has_its_own_isl(self) -> None:
        """libLLVM exports an incompatible one, which a change in the link order would pick."""
        worker = Path(os.environ["BUILD_DIR"]) / "tools/worker/loopswap-worker"
        imported = self.call("nm", "--dynamic", "--undefined-only", worker).stdout
        self.assertIn("malloc", imported)
        self.assertNotIn(" isl_", imported)


if __name__ == "__main__":
    main()
