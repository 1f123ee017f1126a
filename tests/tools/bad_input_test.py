"""Mistakes in variables and paths get one message, and neither hang a program nor stop tuning."""

import fcntl
import os
import subprocess
from subprocess import PIPE

from tool_case import DATA, TRACE, Case, main

NO_PATH = ("none", "0", "off", " None ")


class BadInput(Case):
    def build(self) -> None:
        self.loopswap("cc", "--kernel", "kernel", "-O2", DATA / "hosts/tuned.c")

    def warnings(self, *arguments: str, **variables: str) -> str:
        settings = {"LOOPSWAP_COUNTERS": "off", **variables}
        ended = self.call(self.folder / "a.out", *arguments, status=0, **settings)
        self.assertEqual(ended.stdout, "ok\n")
        return ended.stderr

    def files(self) -> list[str]:
        return sorted(path.name for path in self.folder.iterdir())

    def test_a_misspelt_variable_gets_the_nearest_name(self) -> None:
        self.build()
        for wrong, right in (("TRCAE", "TRACE"), ("THREAD", "THREADS"), ("mode", "MODE")):
            self.assertRegex(
                self.warnings(**{f"LOOPSWAP_{wrong}": "2"}),
                rf"\Aloopswap: ignoring LOOPSWAP_{wrong}: .* LOOPSWAP_{right}\n\Z",
            )
        self.assertEqual(self.warnings(LOOPSWAP_PLUGIN_AUTO="1", LOOPSWAP_CAPTURE=""), "")
        self.assertEqual(self.warnings(LOOPSWAP_ROOT="/modules/loopswap"), "")

    def test_no_variable_makes_a_file_of_none(self) -> None:
        self.build()
        for word in NO_PATH:
            names = ("TRACE", "STORE", "DUMP", "CAPTURE", "SCHEDULE")
            settings = {f"LOOPSWAP_{name}": word for name in names}
            self.assertEqual(self.warnings("until swapped", **settings), "")
        self.assertRegex(
            self.warnings("until swapped", LOOPSWAP_WORKER="none"),
            r"\Aloopswap: ignoring LOOPSWAP_WORKER=none: .*\n\Z",
        )
        self.assertEqual(self.files(), ["a.out"])
        self.assertEqual(self.warnings(LOOPSWAP_TRACE="./none"), "")
        self.assertEqual(self.files(), ["a.out", "none"])

    def test_no_option_makes_a_file_of_none(self) -> None:
        for word in NO_PATH:
            for command in (("report", str(TRACE)), ("store", "export"), ("tune", "absent.c")):
                self.assertIn("write ./", self.loopswap(*command, "-o", word, status=2).stderr)
            self.loopswap("store", "list", status=1, LOOPSWAP_STORE=word)
        self.build()
        self.assertIn("kernel", self.loopswap("run", "--trace", "none", "--", "./a.out").stderr)
        self.assertEqual(self.files(), ["a.out"])

    def test_a_percent_sign_in_the_working_directory(self) -> None:
        self.folder /= "100%pure %r %%"
        self.folder.mkdir()
        self.build()
        settings = {"LOOPSWAP_TRACE": "t%r", "LOOPSWAP_STORE": "store", "LOOPSWAP_DUMP": "dump"}
        self.assertEqual(self.warnings("until swapped", **settings), "")
        traced = self.loopswap("run", "--trace", "u%r", "--", "./a.out", "until swapped")
        self.assertIn("kernel", traced.stderr)
        self.assertEqual(self.files(), ["a.out", "dump", "store", "t0", "u0"])

    def test_a_dump_that_cannot_be_a_directory(self) -> None:
        self.build()
        for dump in ("a.out", "a.out/below"):
            self.assertRegex(
                self.warnings("until swapped", LOOPSWAP_DUMP=dump),
                r"\Aloopswap: .*LOOPSWAP_DUMP.*\n\Z",
            )

    def test_a_fifo_that_is_not_read(self) -> None:
        self.build()
        os.mkfifo(self.folder / "fifo")
        stalled = r"\Aloopswap: cannot write the trace: .*fifo has no reader.*\n\Z"
        self.assertRegex(self.warnings("until swapped", LOOPSWAP_TRACE="fifo"), stalled)
        with open(self.folder / "fifo", "r+b", buffering=0) as reader:
            reader.write(bytes(fcntl.fcntl(reader, fcntl.F_GETPIPE_SZ)))
            self.assertRegex(self.warnings("until swapped", LOOPSWAP_TRACE="fifo"), stalled)

    def test_a_fifo_whose_reader_comes_late(self) -> None:
        (self.folder / "late.c").write_text(
            f'#include "{DATA}/hosts/grid.h"\n#include <loopswap/loopswap.h>\n'
            "int main(void) {\n  kernel(size);\n  loopswap_flush_trace();\n"
            '  puts("flushed");\n  fflush(stdout);\n  getchar();\n'
            "  loopswap_flush_trace();\n  loopswap_mark_phase(\"last\");\n}\n"
        )
        self.loopswap("cc", "--kernel", "kernel", "-O2", "late.c")
        os.mkfifo(self.folder / "fifo")
        environment = {"LOOPSWAP_STORE": "off", "LOOPSWAP_TRACE": "fifo"}
        with subprocess.Popen(
            "./a.out", cwd=self.folder, env=environment, stdin=PIPE, stdout=PIPE
        ) as program:
            assert program.stdin and program.stdout
            self.assertEqual(program.stdout.readline(), b"flushed\n")
            with open(self.folder / "fifo") as reader:
                program.stdin.close()
                lines = reader.readlines()
        self.assertEqual(program.returncode, 0)
        self.assertIn('"type":"header"', lines[0])
        self.assertIn('"type":"end"', lines[-1])


if __name__ == "__main__":
    main()
