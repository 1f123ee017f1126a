"""Beyond each stated limit, a nest is left as it was, with the reason."""

import json

import tool_case


def kernel(loops: list[str], statements: list[str]) -> str:
    """Loop d is on line d + 2."""
    lines = ["void kernel(long n, double* a, double* b) {", *loops, "{", *statements, "}}"]
    return "\n".join(lines)


def box(depth: int) -> list[str]:
    return [f"for (long i{d} = 0; i{d} < n; ++i{d})" for d in range(depth)]


class Limits(tool_case.Case):
    def regions_and_reasons(self, source: str) -> tuple[list[int], list[str]]:
        (self.folder / "k.c").write_text(source)
        self.loopswap("cc", "--kernel", "kernel", "--list-regions", ".", "-O0", "-c", "k.c")
        listing = json.loads((self.folder / "k.c.json").read_text())
        depths = [region["loop_depth"] for region in listing["regions"]]
        return depths, [loop["reason"] for loop in listing["skipped"]]

    def explained(self, source: str, *options: str, status: int = 0, size: int = 1000) -> str:
        (self.folder / "k.c").write_text(source)
        command = ("explain", "k.c", "--kernel", "kernel", "--set", f"n={size}", *options)
        ended = self.loopswap(*command, status=status)
        return ended.stdout + ended.stderr

    def test_depth(self) -> None:
        found = self.regions_and_reasons(kernel(box(16), ["a[i0] += b[i15];"]))
        self.assertEqual(found, ([16], []))
        found = self.regions_and_reasons(kernel(box(17), ["a[i0] += b[i16];"]))
        self.assertEqual(found, ([16], ["is more than 16 loops deep"]))

    def test_size(self) -> None:
        statements = [f"a[i0 + {s}] += b[i0 * {s + 2}];" for s in range(1000)]
        self.assertEqual(self.regions_and_reasons(kernel(box(1), statements[:300])), ([1], []))
        found = self.regions_and_reasons(kernel(box(1), statements))
        self.assertEqual(found, ([], ["has more than 5000 instructions"]))

    def test_analysis_effort(self) -> None:
        # Each pair of accesses is a knapsack problem, and there are thousands.
        def subscript(s: int) -> str:
            return " + ".join(f"{pow(s + 3, d + 5, 10007)} * i{d}" for d in range(12))

        statements = [f"a[{subscript(2 * s)}] = a[{subscript(2 * s + 1)}];" for s in range(60)]
        text = self.explained(kernel(box(12), statements))
        self.assertRegex(text, r"Left unchanged.*\n.*the dependence analysis would take")

    def test_unrolled_statements(self) -> None:
        source = kernel(box(3), ["a[(i0 * n + i1) * n + i2] = 1;"])
        within = "unroll(i2,4); jam(i1,4); jam(i0,4)"
        self.assertIn(f"Loops after {within}", self.explained(source, "--schedule", within))
        schedule = "unroll(i2,40); jam(i1,40); jam(i0,40)"
        self.assertIn("20000 statements", self.explained(source, "--schedule", schedule, status=1))

    def test_dependences(self) -> None:
        statements = [f"a[(long)b[{s}]] = {s};" for s in range(300)]
        text = self.explained(kernel(box(8), statements))
        self.assertRegex(text, r"Left unchanged.*\n.*more than 500000 dependences")

    def test_scratch(self) -> None:
        body = "double s = 0; for (long k = 0; k < n; ++k) s += b[k] * i0 * i1 * i2;"
        source = kernel(box(3), [body, "a[(i0 * n + i1) * n + i2] = s;"])
        options = ("--schedule", "interchange(i0,k)")
        self.assertIn("Loops after interchange(i0,k)", self.explained(source, *options, size=10))
        self.assertIn("too much scratch memory", self.explained(source, *options, status=1))

    def test_empty_iterations(self) -> None:
        source = kernel([*box(1), "for (long i = 0; i < 8; ++i)"], ["a[i0 * 8 + i] += i;"])
        slight, steep = (f"skew(i,{factor}*i0); interchange(i0,i)" for factor in (10, 10000))
        self.assertIn("Loops after skew", self.explained(source, "--schedule", slight))
        text = self.explained(source, "--schedule", steep, status=1)
        self.assertIn("100 times as many iterations", text)

    def test_slices_of_a_range_that_only_a_type_limits(self) -> None:
        source = """void report(void);
            void kernel(int n, double* a) {
              for (int t = 0; t < n; ++t, report())
                for (int j = 0; j < n; ++j)
                  for (int i = 0; i < (int)(t + 8u); ++i) a[j] += i;
            }"""
        options = ("--schedule", "slice(j,4,i)")
        self.assertIn("depends on a parameter", self.explained(source, *options, status=1))


if __name__ == "__main__":
    tool_case.main()
