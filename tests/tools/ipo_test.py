"""Regions that hold callees from other files, under --ipo and -flto."""

import json
import os
from pathlib import Path
from typing import Any

from tool_case import DATA, Case, main

WRAPPERS = Path(os.environ["BUILD_DIR"]) / "tools/wrapper"
CC, CXX, FC = (str(WRAPPERS / f"loopswap-{name}") for name in ("cc", "c++", "fortran"))
PLAIN = {CC: "clang-22", CXX: "clang++-22", FC: "flang-22"}
FLAGS = ["-O2", "-march=native"]

# Its loop is a region only if `f` can be seen.
CALLER = """#include <stdio.h>
#include <stdlib.h>
double f(double x, double y);
__attribute__((noinline)) void sweep(int n, double* a, double y) {
  for (int i = 0; i < n / 40; ++i)
    for (int j = 0; j < 40; ++j) a[j * (n / 40) + i] = f(a[j * (n / 40) + i], ARGUMENT);
}
int main(int count, char** words) {
  int n = 999 + count;
  double* a = malloc(n * sizeof *a), sum = 0;
  for (int i = 0; i < n; ++i) a[i] = i / 700.0;
  for (int t = 0; t < 300; ++t) sweep(n, a, 0.3 * count);
  for (int i = 0; i < n; ++i) sum = sum * 0.99 + a[i];
  printf("%a\\n", sum);
}"""
SMALL = "double f(double x, double y) { return x > 1 ? x * y : x * 0.9 + y; }"
OTHER = "double f(double x, double y) { return x * 0.5 - y; }"
# Too large to be inlined into the original.
LARGE = "double f(double x, double y) {" + "x = x * 0.75 + y / (2 + x * x);" * 20 + "return x; }"


class IpoCase(Case):
    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text + "\n")
        return name

    def caller(self, argument: str = "y") -> str:
        return self.write("caller.c", CALLER.replace("ARGUMENT", argument))

    def variants_run(self, expected: str, *command: str) -> dict[str, list[dict[str, Any]]]:
        """By kernel. With variants and without them, the program must print what is expected."""
        self.assertNotEqual(expected, "")
        self.assertEqual(self.call(*command, LOOPSWAP_MODE="off").stdout, expected)
        stress = {"LOOPSWAP_MODE": "stress", "LOOPSWAP_COUNTERS": "off", "LOOPSWAP_TRACE": "trace"}
        (self.folder / "trace").unlink(missing_ok=True)
        self.assertEqual(self.call(*command, status=0, **stress).stdout, expected)
        report = json.loads(self.loopswap("report", "trace", "--format", "json").stdout)
        found: dict[str, list[dict[str, Any]]] = {}
        for region in report["regions"]:
            variants = [each for shape in region["shapes"] for each in shape["variants"]]
            if called := [each for each in variants if each["id"] != 0 and each["calls"] > 0]:
                found.setdefault(region["kernel"], []).extend(called)
        return found

    def build(self, wrapper: str, *steps: str, option: str = "--ipo") -> tuple[str, str]:
        """Runs shell commands with $C as the plain compiler, and then as the wrapper.

        Returns what the plain a.out prints, and the wrapper's messages.
        """
        script = "set -e\n" + "\n".join(steps)
        plain = [PLAIN[wrapper], *FLAGS, option.removeprefix("--ipo")]
        self.call("sh", "-c", script, C=" ".join(plain))
        expected = self.call("./a.out").stdout
        return expected, self.call("sh", "-c", script, C=" ".join([wrapper, *FLAGS, option])).stderr

    def is_tuned(self, *steps: str, option: str = "--ipo", warning: str = "") -> bool:
        expected, messages = self.build(CC, *steps, option=option)
        self.assertRegex(messages, warning or "^$")
        return "sweep" in self.variants_run(expected, "./a.out")


class Callees(IpoCase):
    def test_a_chain_of_functions_in_three_files_is_fused(self) -> None:
        sources = f"{DATA}/chain/*.cpp"
        for option in ("--ipo", "-flto=thin -fuse-ld=lld"):
            with self.subTest(option):
                self.call("sh", "-c", f"clang++-22 -O2 -march=native {sources} -o plain")
                self.call("sh", "-c", f"{CXX} -O2 -march=native {option} {sources}")
                expected = self.call("./plain", "150", "12").stdout
                found = self.variants_run(expected, "./a.out", "150", "12")
                fused = [v for v in found["(anonymous namespace)::step"] if "fuse(" in v["schedule"]]
                self.assertGreaterEqual(max(v["schedule"].count("fuse(") for v in fused), 3)

    def test_only_when_asked(self) -> None:
        build = f"$C {self.caller()} {self.write('f.c', SMALL)}"
        self.assertFalse(self.is_tuned(build, option=""))
        self.assertFalse(self.is_tuned(build, option="-flto -fno-lto"))
        self.assertTrue(self.is_tuned(build))
        self.assertNotIn(b".loopswap.ir", (self.folder / "a.out").read_bytes())
        self.assertTrue(self.is_tuned(build, option="-flto"))

    def test_a_helper_keeps_its_address(self) -> None:
        check = """#include <stdlib.h>
            extern double f(double, double), (*address_at_home)(double, double);
            __attribute__((constructor)) static void check(void) { if (address_at_home != f) abort(); }"""
        self.write("caller.c", check + "\n" + CALLER.replace("ARGUMENT", "y"))
        self.write("f.c", LARGE + "double (*address_at_home)(double, double) = f;")
        self.assertTrue(self.is_tuned("$C -g -c caller.c f.c", "$C caller.o f.o"))

    def test_through_a_third_file_with_local_functions_and_tables(self) -> None:
        self.write(
            "f.c",
            """double g(double), gain = 0.8; static double table[] = {0.1, 0.2};
            static double half(double x) { return x / 2; }
            double f(double x, double y) { return g(half(x)) * gain + table[x > y]; }""",
        )
        self.write("g.c", "static double half(double x) { return x / 3; } double g(double x) { return half(x); }")
        self.assertTrue(self.is_tuned(f"$C {self.caller()} f.c g.c"))

    def test_a_fortran_function_in_another_module(self) -> None:
        self.write(
            "gas.f90",
            """module gas
            real(8) :: ratio = 1.4d0
            contains
            elemental real(8) function pressure(density, energy)
              real(8), intent(in) :: density, energy
              pressure = max((ratio - 1) * density * energy, 0.1d0) + 0.5d0
            end function
            end module""",
        )
        self.write(
            "main.f90",
            """subroutine sweep(n, a, b)
              use gas
              real(8) :: a(n), b(n)
              a = pressure(a, b)
            end subroutine
            real(8) :: a(900), b(900)
            a = [(i / 700d0, i = 1, 900)]; b = 2 - a
            do k = 1, 300; call sweep(900 - command_argument_count(), a, b); write (*, '(a)', advance='no') ''; end do
            print '(z16)', sum(a)
            end""",
        )
        steps = ["$C -ffp-contract=off -c gas.f90", "$C -ffp-contract=off main.f90 gas.o"]
        expected, messages = self.build(FC, *steps)
        self.assertEqual(messages, "")
        self.assertIn("sweep", self.variants_run(expected, "./a.out"))

    def test_a_callee_with_state_of_its_own_stays_where_it_is(self) -> None:
        self.write(
            "f.c",
            """#include <stdio.h>
            static long calls;
            __attribute__((destructor)) static void tell(void) { printf("%ld\\n", calls); }
            double f(double x, double y) { ++calls; return x * y; }""",
        )
        self.assertFalse(self.is_tuned(f"$C {self.caller()} f.c"))

    def test_a_constant_argument_is_not_folded(self) -> None:
        self.write("f.c", "double f(double x, double y) { return y * 0.7 + x / 4096; }")
        self.assertFalse(self.is_tuned(f"$C {self.caller('0.1')} f.c"))


    def test_constants_are_folded_in_their_own_file_alone(self) -> None:
        table, user = "const double table[] = {0.1, 0.7};", "return table[0] * table[1] + x / 4096;"
        self.write("f.c", f"{table} double f(double x, double y) {{ {user} }}")
        self.is_tuned(f"$C {self.caller()} f.c")
        self.write("f.c", f"extern const double table[]; double f(double x, double y) {{ {user} }}")
        self.write("caller.c", table + "\n" + CALLER.replace("ARGUMENT", "y"))
        self.assertFalse(self.is_tuned("$C caller.c f.c"))

    def test_an_inline_function_with_no_symbol_goes_with_its_caller(self) -> None:
        self.write(
            "f.c",
            """#include <stdio.h>
            inline void note(double x) { printf("%g", x); }
            __attribute__((visibility("hidden")))
            double f(double x, double y) { if (y < 0) note(x); return x * y + 1; }""",
        )
        library = f"$C -shared -fPIC {self.caller()} f.c -o caller.so"
        self.assertTrue(self.is_tuned(library, "$C ./caller.so"))


class Linking(IpoCase):
    def test_a_weak_or_removed_call_brings_in_no_member(self) -> None:
        hello = '#include <stdio.h>\n__attribute__((constructor)) void hello(void) { puts("f"); }'
        self.write("f.c", hello + SMALL)
        self.write("g.c", OTHER.replace(" f(", " g("))
        for start, test in (("#pragma weak f", "f"), ("static int debug;", "debug")):
            caller = CALLER.replace("= f(", f"= {test} ? f(y, y) : g(").replace("ARGUMENT", "y")
            self.write("caller.c", f"{start}\ndouble g(double, double);\n{caller}")
            steps = ["$C -c caller.c f.c g.c", "rm -f *.a", "ar rc f.a f.o", "$C caller.o g.o f.a"]
            self.assertTrue(self.is_tuned(*steps))

    def test_an_archive_before_an_object(self) -> None:
        self.write("other.c", OTHER)
        steps = [f"$C -c {self.caller()} other.c {self.write('f.c', SMALL)}", "rm -f *.a"]
        link = "$C caller.o f.a other.o -Wl,-z,muldefs"
        self.assertFalse(self.is_tuned(*steps, "ar rc f.a f.o", link))

    def test_commands_that_cannot_be_separated(self) -> None:
        sources = f"{self.caller()} {self.write('f.c', SMALL)}"
        self.assertFalse(self.is_tuned(f"$C --include {self.write('empty.h', '')} {sources}"))
        self.assertFalse(self.is_tuned(f"$C -Wp,-MD,list {sources}"))
        self.assertIn("f.o: f.c", (self.folder / "list").read_text())

    def test_a_long_response_file_and_a_list_of_dependencies(self) -> None:
        self.write("inputs", "caller.o f.o" + f" -L{'./' * 1500}" * 1000)
        link = "$C @inputs -fuse-ld=lld -Wl,--dependency-file=list"
        self.assertTrue(self.is_tuned(f"$C -c {self.caller()} {self.write('f.c', SMALL)}", link))
        self.assertRegex((self.folder / "list").read_text(), r"\n caller\.o ")

    def test_no_place_for_temporary_files(self) -> None:
        steps = [f"$C -c {self.caller()} {self.write('f.c', SMALL)}", "TMPDIR=none $C caller.o f.o"]
        self.assertFalse(self.is_tuned(*steps, warning="cannot create a directory.*without imports"))

    def test_archives_and_their_constructors(self) -> None:
        hello = '#include <stdio.h>\n__attribute__((constructor)) static void hello(void) { puts("f"); }'
        self.write("f.c", hello + SMALL)
        steps = [f"$C -c {self.caller()} f.c", "rm -f *.a", "ar rc liball.a caller.o f.o"]
        steps += ["$C -c -x c /dev/null -o empty.o"]
        self.assertTrue(self.is_tuned(*steps, "$C -L. -lall empty.o"))
        self.assertTrue(self.is_tuned(*steps, "echo liball.a liball.a > inputs", "$C @inputs"))

    def test_an_object_overrides_an_archive(self) -> None:
        self.write("f.c", SMALL)
        self.write("other.c", OTHER)
        steps = [f"$C -c {self.caller()} f.c", "rm -f *.a", "ar rc f.a f.o"]
        self.assertTrue(self.is_tuned(*steps, "$C caller.o other.c f.a"))
        self.assertFalse(self.is_tuned(*steps, "clang-22 -c other.c", "$C caller.o other.o f.a"))

    def test_a_shared_library_overrides_an_archive(self) -> None:
        steps = [f"$C -c {self.caller()} {self.write('f.c', SMALL)}", "rm -f *.a", "ar rc f.a f.o"]
        steps += [f"clang-22 -shared -fPIC {self.write('other.c', OTHER)} -o other.so"]
        link = "$C caller.o ./other.so f.a"
        self.assertFalse(self.is_tuned(*steps, link, warning="linked without imports"))

    def test_a_wrapped_symbol(self) -> None:
        self.write("other.c", OTHER.replace(" f(", " __wrap_f("))
        link = f"$C {self.caller()} {self.write('f.c', SMALL)} other.c -Wl,--wrap=f"
        self.assertFalse(self.is_tuned(link))
        self.write("wraps", "--wrap=f")
        self.assertFalse(self.is_tuned(link.replace("--wrap=f", "@wraps")))
        steps = ["$C -c caller.c f.c other.c", "objcopy --redefine-sym f=__wrap_f caller.o"]
        self.assertFalse(self.is_tuned(*steps, "$C caller.o f.o other.o"))

    def test_a_library_imports_only_what_the_program_cannot_override(self) -> None:
        self.write("other.c", OTHER)
        library = f"$C -shared -fPIC {self.caller()} f.c -o caller.so"
        for visibility in ("default", "hidden"):
            self.write("f.c", f'__attribute__((visibility("{visibility}"))) {SMALL}')
            self.assertEqual(self.is_tuned(library, "$C other.c ./caller.so"), visibility == "hidden")

    def test_objects_that_were_joined_or_edited_are_not_replaced(self) -> None:
        hello = '#include <stdio.h>\n__attribute__((constructor)) static void hello(void) { puts("f"); }'
        compiled = f"$C -c {self.caller()} {self.write('f.c', SMALL)}"
        joined = [f"clang-22 -c {self.write('hello.c', hello)}", "ld -r caller.o hello.o -o both.o"]
        self.assertFalse(self.is_tuned(compiled, *joined, "$C both.o f.o"))
        edited = [compiled, "objcopy --localize-symbol=sweep caller.o", "$C caller.o f.o"]
        self.assertFalse(self.is_tuned(*edited, warning="caller.o across files: its symbols"))

    def test_damaged_ir_costs_only_the_import(self) -> None:
        compiled = f"$C -c {self.caller()} {self.write('f.c', SMALL)}"
        for junk in ("short", "\1\1\1\1\1\1\1\1 huge", "\20\0\0\0\0\0\0\0 no frame"):
            self.write("junk", junk)
            damage = "objcopy --update-section .loopswap.ir1=junk f.o 2>/dev/null || true"
            warning = "cannot optimize f.o across files"
            self.assertFalse(self.is_tuned(compiled, damage, "$C caller.o f.o", warning=warning))

    def test_an_error_in_one_source_fails_the_command(self) -> None:
        ended = self.call(CC, "--ipo", "-O2", self.caller(), self.write("f.c", "oops"), status=1)
        self.assertIn("f.c:1", ended.stderr)
        self.assertFalse((self.folder / "a.out").exists())

    def test_a_named_kernel_and_the_same_program_each_time(self) -> None:
        build = [CC, "--ipo", "--kernel=sweep", "-O2", self.caller(), self.write("f.c", LARGE)]
        self.call(*build, "-o", "first")
        self.call(*build, "-o", "second")
        self.assertEqual(*((self.folder / name).read_bytes() for name in ("first", "second")))
        self.assertIn("nearest: sweep", self.call(*build, "--kernel=sweeq", status=1).stderr)


if __name__ == "__main__":
    main()
