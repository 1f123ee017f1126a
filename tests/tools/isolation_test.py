"""The runtime keeps out of the program: its names, its allocator, its threads and its unwinder."""

import json
import os
import re
import subprocess
from pathlib import Path

from tool_case import DATA, Case, main

BUILD = Path(os.environ["BUILD_DIR"])
RUNTIME = BUILD / "runtime/libloopswap.so"
PARALLEL = BUILD / "runtime/parallel/libloopswap-parallel.so"
HOSTS = DATA / "hosts"
# glibc implements these with the program's malloc, whoever calls them.
ALLOCATING = re.compile(
    r"f(d|re)?open(64)?|(fd)?opendir|scandir(64)?|v?(d|as)printf|getline|getdelim|glob(64)?|setenv"
    r"|strn?dup|strerror(_l)?|qsort(_r)?|posix_spawn_file_actions_\w+|pthread_attr_setaffinity_np"
    r"|__tls_get_addr|backtrace\w*"
)
# ISO C reserves these for the library, as it does every name that begins with an underscore.
RESERVED = re.compile(r"_\w+|(mem|str)[a-z]\w*|stderr")
FORTRAN_KERNEL = (
    "subroutine kernel(a, n)\n  real a(n, n)\n  do i = 1, n\n    do j = 1, n\n"
    "      a(i, j) = a(i, j) + i\n    end do\n  end do\nend\n"
)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def imports_of(library: str | Path, kinds: str = r"\w+") -> set[str]:
    symbols = output_of("readelf", "-W", "--dyn-syms", library)
    return set(re.findall(rf" (?:{kinds}) +\w+ +\w+ +UND (\w+)", symbols))


def imports_of_dependencies(library: Path) -> set[str]:
    paths = re.findall(r"=> (/\S+)", output_of("ldd", library))
    return {name for path in paths for name in imports_of(path)}


def traps_for(names: set[str]) -> str:
    """C source that defines each name as a function that ends the program."""
    return "".join(
        f'void own_{name}(void) __asm__("{name}");\nvoid own_{name}(void) {{ __builtin_trap(); }}\n'
        for name in sorted(names)
    )


class Isolation(Case):
    def setUp(self) -> None:
        super().setUp()
        if any(name.startswith(("__asan_", "__tsan_")) for name in imports_of(RUNTIME)):
            self.skipTest("a sanitizer in the runtime replaces the same functions")

    def build(self, *arguments: str | Path) -> None:
        self.loopswap("cc", "--kernel", "kernel", "-O2", *arguments)

    def library(self, name: str, source: str | Path) -> None:
        self.call("cc", "-O2", "-fno-builtin", "-fPIC", "-shared", source, "-o", name)

    def assert_ok(self, *command: str, warning: str = "", **variables: str) -> None:
        ended = self.call(*command, status=0, **variables)
        self.assertEqual(ended.stdout, "ok\n")
        self.assertRegex(ended.stderr, rf"\Aloopswap: .*{warning}.*\n\Z" if warning else r"\A\Z")

    def records(self, kind: str) -> list[dict[str, object]]:
        lines = (self.folder / "trace").read_text().splitlines()
        return [record for record in map(json.loads, lines) if record["type"] == kind]

    def schedules_run_under_stress(self, kernel: str, **variables: str) -> list[str]:
        """Runs a.out in stress mode, and gives the kernel's variants that were called."""
        (self.folder / "trace").unlink(missing_ok=True)
        self.assert_ok("./a.out", LOOPSWAP_MODE="stress", LOOPSWAP_TRACE="trace", **variables)
        report = json.loads(self.loopswap("report", "trace", "--format", "json").stdout)
        return [
            variant["schedule"]
            for region in report["regions"]
            for shape in region["shapes"]
            for variant in shape["variants"]
            if region["kernel"] == kernel and variant["id"] != 0 and variant["calls"] > 0
        ]

    def assert_tunes_stores_and_preloads(self) -> None:
        files = {"LOOPSWAP_STORE": "store", "LOOPSWAP_TRACE": "trace", "LANG": "C.UTF-8"}
        self.assert_ok("./a.out", "until swapped", LOOPSWAP_DUMP="dump", **files)
        self.assertTrue(any((self.folder / "store/v1/programs").iterdir()))
        self.assert_ok("./a.out", LOOPSWAP_MODE="frozen", **files)
        self.assertEqual(self.records("variant")[-1]["origin"], "store")
        self.assert_ok("./a.out", warning="cannot write the trace", LOOPSWAP_TRACE="absent/trace")

    def test_no_import_is_bound_to_the_program(self) -> None:
        names = {name for name in imports_of(RUNTIME, "FUNC") if not name.startswith("_")}
        self.assertLessEqual({"send", "read", "write", "malloc", "memcpy", "exp"}, names)
        relocations = re.findall(
            r"^(\w+) +\w+ +R_\w+ +\w+ +(\w+)", output_of("readelf", "-Wr", RUNTIME), re.MULTILINE
        )
        slots = [(offset, name) for offset, name in relocations if name in names]
        self.assertEqual({name for _, name in slots}, names)
        (self.folder / "names.c").write_text(traps_for(names))
        (self.folder / "slots.h").write_text("".join(f"SLOT({n}, 0x{at})\n" for at, n in slots))
        self.loopswap("cc", "--auto", "-fPIE", "-pie", "-I.", HOSTS / "bindings.c", "names.c")
        # Lazily, an import that escaped would not be bound until its first call.
        self.assert_ok("./a.out", LD_BIND_NOW="1")

    def test_the_other_imports_have_reserved_names(self) -> None:
        names = imports_of(RUNTIME) - imports_of(RUNTIME, "FUNC")
        winners = BUILD / "runtime/winners/libloopswap-winners.a"
        names |= set(re.findall(r" U (\w+)", output_of("nm", winners)))
        for library in BUILD.glob("runtime/mpi/libloopswap-mpi.so"):
            names |= imports_of(library)
        self.assertIn("__environ", names)
        ours = ("loopswap_", "MPI_", "ompi_")
        others = {name for name in names if not name.startswith(ours)}
        self.assertEqual([name for name in others if not RESERVED.fullmatch(name)], [])

    def test_nothing_imported_allocates_from_the_program(self) -> None:
        names = imports_of(RUNTIME)
        self.assertIn("malloc", names)
        self.assertEqual([name for name in names if ALLOCATING.fullmatch(name)], [])

    def own_names(self, library: Path) -> str:
        """Traps for all that the library imports, except what others in the process call."""
        names = imports_of(library, "FUNC") - imports_of_dependencies(library)
        # glibc calls the allocator, and tuned.c calls `dlopen`.
        names -= {"calloc", "realloc", "dlopen"}
        (self.folder / "names.c").write_text(traps_for({n for n in names if n[0] != "_"}))
        return "names.c"

    def test_tunes_a_program_that_has_the_names_of_libc(self) -> None:
        self.build("-fno-builtin", HOSTS / "tuned.c", self.own_names(RUNTIME))
        self.assert_tunes_stores_and_preloads()

    def test_tunes_a_program_whose_library_has_them(self) -> None:
        self.library("libnames.so", self.own_names(RUNTIME))
        self.build(HOSTS / "tuned.c", "-Wl,--no-as-needed", self.folder / "libnames.so")
        self.assert_ok("./a.out", LOOPSWAP_MODE="stress")
        self.assertNotEqual(self.schedules_run_under_stress("kernel"), [])

    def test_runs_threads_in_a_program_that_has_them(self) -> None:
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("threads need two processors")
        self.build("-rdynamic", HOSTS / "tuned.c", self.own_names(PARALLEL))
        self.assertIn("own_", (self.folder / "names.c").read_text())
        self.assert_ok("./a.out", LOOPSWAP_MODE="stress", LOOPSWAP_THREADS="2")
        # Stress mode may choose no parallel loop, so one is pinned.
        self.assert_ok(
            "./a.out", LOOPSWAP_SCHEDULE="parallel(j)", LOOPSWAP_THREADS="2", LOOPSWAP_TRACE="trace"
        )
        self.assertEqual(self.records("variant")[-1]["schedule"], "parallel(j)")
        calls = {result["variant"]: result["calls"] for result in self.records("result")}
        self.assertEqual(calls[1], 5)

    def test_tunes_fortran_procedures_with_such_names(self) -> None:
        procedures = "".join(
            f"subroutine {name}() bind(c)\n  error stop '{name}'\nend\n"
            for name in ("send", "recv", "poll", "bind", "socketpair")
        )
        (self.folder / "names.f90").write_text(
            procedures
            + FORTRAN_KERNEL
            + "program names\n  real :: a(99, 99) = 0\n"
            + "  call kernel(a, 99 + command_argument_count())\n  print *, a(7, 9)\nend\n"
        )
        self.loopswap("fortran", "--kernel", "kernel", "-O2", "names.f90")
        self.assert_variants_run("./a.out")

    def test_tunes_fortran_that_could_be_in_a_signal_handler(self) -> None:
        (self.folder / "kernel.f90").write_text(FORTRAN_KERNEL)
        (self.folder / "main.f90").write_text(
            "program main\n  real :: a(99, 99) = 0\n  interface\n"
            + "    subroutine sysv_signal(number, handler) bind(c)\n"
            + "      integer(8), value :: number, handler\n    end\n  end interface\n"
            + "  call sysv_signal(10_8, 1_8) ! This sets SA_NODEFER.\n"
            + "  call kernel(a, 99)\n  print *, a(7, 9)\nend\n"
        )
        self.loopswap("fortran", "--kernel", "kernel", "-O2", "kernel.f90", "main.f90")
        self.assert_variants_run("./a.out")

    def test_calls_an_own_allocator_only_on_its_thread(self) -> None:
        (self.folder / "thread_locals.c").write_text("_Thread_local int variable = 1;\n")
        self.library("thread_locals.so", "thread_locals.c")
        self.library("liballocator.so", HOSTS / "strict_allocator.c")
        self.build(HOSTS / "tuned.c", "-Wl,--no-as-needed", self.folder / "liballocator.so")
        self.assert_tunes_stores_and_preloads()
        self.assert_ok("./a.out", "until swapped", LOOPSWAP_MODE="verify")
        stress = {"LOOPSWAP_MODE": "stress"}
        self.assert_ok("./a.out", warning="own malloc", LOOPSWAP_COUNTERS="INSTRUCTIONS", **stress)
        if len(os.sched_getaffinity(0)) > 1:
            self.assert_ok("./a.out", warning="one thread.*malloc", LOOPSWAP_THREADS="2", **stress)

    def test_tunes_a_loop_within_an_own_allocator(self) -> None:
        self.build(
            "--kernel", "spoil", "-fno-builtin", HOSTS / "tuned.c", HOSTS / "strict_allocator.c"
        )
        self.assertNotEqual(self.schedules_run_under_stress("spoil"), [])

    def test_tunes_a_program_that_has_a_sanitizer(self) -> None:
        self.build("-c", HOSTS / "tuned.c")
        for sanitizer in ("address", "thread"):
            self.build(f"-fsanitize={sanitizer}", "tuned.o")
            self.assert_variants_run("./a.out")

    def test_starts_no_thread_without_a_hot_region(self) -> None:
        self.build(HOSTS / "cold.c")
        for mode in ("adapt", "frozen"):
            self.assert_ok("./a.out", LOOPSWAP_MODE=mode, LOOPSWAP_STORE="store")
        self.assertFalse((self.folder / "store").exists())

    def test_starts_none_either_after_a_run_that_stored_winners(self) -> None:
        self.build(HOSTS / "tuned.c")
        self.assert_ok("./a.out", "until swapped", LOOPSWAP_STORE="store")
        self.assertTrue(any((self.folder / "store/v1/programs").iterdir()))
        self.build(HOSTS / "cold.c", "-DCALLS=0")
        for mode in ("adapt", "frozen"):
            self.assert_ok("./a.out", LOOPSWAP_MODE=mode, LOOPSWAP_STORE="store")

        # Frozen mode links them at once, in a program that does not use `unshare`.
        self.build(HOSTS / "cold.c", "-DCALLS=0", "-Dunshare=sched_getscheduler")
        ended = self.call("./a.out", status=1, LOOPSWAP_MODE="frozen", LOOPSWAP_STORE="store")
        self.assertEqual(ended.stdout, "there has been a second thread\n")

    def test_starts_no_thread_in_a_program_that_has_forbidden_it(self) -> None:
        self.build(HOSTS / "sandboxed.c")
        if self.call("./a.out", LOOPSWAP_MODE="off").stdout == "no seccomp\n":
            self.skipTest("the kernel has no seccomp filters")
        self.assert_ok("./a.out", warning="restricted its system calls")

    def assert_stacks_reach_main(self, faulting: str, **variables: str) -> None:
        *stacks, file, offset = self.call("./a.out", status=0, **variables).stdout.splitlines()
        symbols = self.call("nm", "-n", "--defined-only", file).stdout.splitlines()
        below = [line for line in symbols if int(line.split()[0], 16) <= int(offset, 16)]
        self.assertIn(faulting, below[-1])
        self.assertEqual(len(stacks), 2)
        for stack in stacks:
            self.assertRegex(stack, r" main\b")

    def test_a_crash_handler_walks_through_a_variant(self) -> None:
        # The program's static copy of the unwinder is one that nobody could register frames with.
        self.build("-rdynamic", "-static-libgcc", HOSTS / "crashes.c")
        self.assert_stacks_reach_main("loopswap_variants", LOOPSWAP_MODE="stress")

        self.call("./a.out", "settle", LOOPSWAP_STORE="store", LOOPSWAP_BUDGET="100")
        self.loopswap("store", "export", "-o", "winners", LOOPSWAP_STORE="store")
        self.build("-rdynamic", "--winners", "winners", HOSTS / "crashes.c")
        self.assert_stacks_reach_main("loopswap_winner0_kernel")


if __name__ == "__main__":
    main()
