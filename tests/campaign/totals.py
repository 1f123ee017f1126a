"""What a campaign has shown, and whether that is enough."""

from collections import Counter
from dataclasses import dataclass, field

from .trial import Outcome

LEAST_PROGRAMS = 10_000
LEAST_VARIANTS = 100_000
LEAST_REORDERED_SHARE = 0.7


@dataclass
class Totals:
    """`programs` ran a variant and were compared bit for bit. `variants` are theirs alone."""

    programs: int = 0
    fortran: int = 0
    without_avx512: int = 0
    reordered: int = 0
    nested: int = 0
    fused: int = 0
    windowed: int = 0
    variants: int = 0
    uncounted: Counter[str] = field(default_factory=Counter)
    cases: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    seconds: float = 0

    def add(
        self,
        name: str,
        outcome: Outcome,
        fortran: bool = False,
        fast: bool = False,
        avx512: bool = True,
    ) -> None:
        if outcome.fault:
            self.faults.append(f"{name}: {outcome.fault.splitlines()[0]}")
        self.cases.update(outcome.cases)
        if fast:
            self.uncounted["fast"] += 1
        elif not outcome.compared:
            self.uncounted["no case"] += 1
        elif not outcome.schedules:
            self.uncounted["no variant"] += 1
        else:
            self.programs += 1
            self.fortran += fortran
            self.without_avx512 += not avx512
            self.reordered += outcome.reordered
            self.nested += outcome.nested
            self.fused += outcome.fused
            self.windowed += outcome.windowed
            self.variants += len(outcome.schedules)

    @property
    def share(self) -> float:
        return self.reordered / max(self.programs, 1)

    @property
    def large_enough(self) -> bool:
        return self.programs >= LEAST_PROGRAMS and self.variants >= LEAST_VARIANTS

    @property
    def sound(self) -> bool:
        return not self.faults and self.share >= LEAST_REORDERED_SHARE

    def report(self) -> str:
        goals = {
            f"{LEAST_PROGRAMS} programs": self.programs >= LEAST_PROGRAMS,
            f"{LEAST_VARIANTS} variants": self.variants >= LEAST_VARIANTS,
            f"{LEAST_REORDERED_SHARE:.0%} share": self.share >= LEAST_REORDERED_SHARE,
        }
        lines = [
            f"{self.programs} programs ({self.fortran} in Fortran, "
            f"{self.without_avx512} kept from AVX-512), {self.variants} variants run, "
            f"{self.share:.1%} reordered or vectorized, {len(self.faults)} faults, "
            f"{self.seconds:.0f} processor seconds",
            f"Programs with variants of an inner region: {self.nested}",
            f"Programs with fused loops: {self.fused}, and with a rolling window: {self.windowed}",
            f"Programs not counted: {self.uncounted['no variant']} ran no variant, "
            f"{self.uncounted['no case']} had no case compared, "
            f"{self.uncounted['fast']} ran in fast mode",
            f"Cases: {self.cases['same']} compared, "
            f"{self.cases['undefined']} dropped as undefined, "
            f"{self.cases['plain crashed']} dropped as the plain build crashed",
            "Goals: " + ", ".join(f"{g} {'met' if met else 'NOT met'}" for g, met in goals.items()),
        ]
        return "\n".join(self.faults + lines)
