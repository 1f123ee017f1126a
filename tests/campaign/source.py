"""Programs as C and Fortran source. A Fortran program is printed in C too, for its probe build."""

import re
from collections.abc import Sequence

from .program import HEADER_CELLS, REALS, SIZES, Array, Case, Node, Program, Variable

FIXED_EXTENT = 120
OPENS_BLOCK = re.compile(r"{( TICK)?$| then$|^(do|subroutine|module) |^(else|contains)$")
INLINING = {
    "noinline": "__attribute__((noinline))\nstatic",
    "inline": "static inline",
    "always_inline": "__attribute__((always_inline))\nstatic inline",
}
TARGETS = {
    "": ("", ""),
    "attribute": ("WITH_FMA", ""),
    "clones": ("CLONED_WITH_FMA", ""),
    "pragma": ("BEGIN_FMA", "END_FMA"),
}
"""What stands before and after a function."""


def indented(text: str) -> str:
    lines, level = [], 0
    for line in filter(None, text.splitlines()):
        level -= bool(re.match(r"}|end |else$|contains", line))
        lines.append("  " * level + line)
        level += bool(OPENS_BLOCK.search(line))
    return "\n".join(lines) + "\n"


def used_variables(program: Program) -> list[Variable]:
    words = set(re.findall(r"\w+", program.body.text()))
    return [variable for variable in program.variables if variable.name in words]


def results(program: Program) -> list[tuple[str, int, str]]:
    live = [variable for variable in used_variables(program) if variable.live_out]
    return [("reals" if v.type in REALS else "integers", i, v.name) for i, v in enumerate(live)]


def c_parameter(array: Array) -> str:
    if array.layout in ("variable", "fixed"):
        extent = "p" if array.layout == "variable" else FIXED_EXTENT
        return f"{array.element} {array.name}[]" + f"[{extent}]" * (array.rank - 1)
    if array.layout == "sized":
        return f"{array.element} {array.name}[static {HEADER_CELLS}]"
    pointer = {"rows": "**", "restrict": "* restrict"}.get(array.layout, "*")
    return f"{array.element}{pointer} {array.name}"


def c_case(program: Program, case: Case) -> str:
    buffers, offsets = list(range(len(program.arrays))), [0] * len(program.arrays)
    for array, host, distance in case.overlaps:
        buffers[array], offsets[array] = host, distance
    lists = (", ".join(map(str, values)) for values in (case.sizes, buffers, offsets))
    return "{{" + "}, {".join(lists) + ("}, .filler = 1}" if case.filler else "}}")


def c_table(program: Program) -> str:
    name = program.name
    elements = ["subscript" if a.layout == "subscripts" else a.element for a in program.arrays]
    cases = ",\n".join(c_case(program, case) for case in program.cases)
    return (
        f"#ifdef PROBING\nEntry {name}_plain, {name}_marked;\n"
        f'static const struct Program {name}_program = {{"{name}", {name}_probe, {name}_plain, '
        f"{name}_marked,\n  {{{', '.join('is_' + element for element in elements)}}}, "
        f"{len(program.cases)}, {{{cases}}}, .threaded = {program.threads - 1}}};\n#endif\n"
    )


def c_claim(name: str, element: str) -> str:
    """Its parameter lets the compiler load the cell before the test, even once it is inlined."""
    return (
        f"void {name}(b8 mine, {element} cell[static 1], {element} value, i64 count) {{\n"
        "EXISTS(cell, 1)\nfor (i64 i = 0; i < count; ++i) { TICK\n"
        f"if (mine && R(*cell) < value) W(*cell) = value;\nvalue = ({element})(value / 2 + 1);\n"
        "}\n}\n"
    )


def c_helper(name: str, element: str, body: Node) -> str:
    parameters = f"{element}* cell, {element}* total, {element} given, {element} gain"
    return f"void {name}({parameters}) {{\n{element} u, v, w, row[3];\n{body.text()}\n}}\n"


def c_program(program: Program) -> str:
    name, size_type = program.name, program.size_type
    head, setup, body = "", "", program.body.text()
    parameters = [f"{size_type} {size}" for size in SIZES]
    arguments = [f"call->sizes[{index}]" for index in range(len(SIZES))]
    if program.sizes_in != "arguments":
        head = f"struct {name}_sizes {{ {size_type} n, m, l; }} ENTRY({name}_sizes);\n"
        setup = f"ENTRY({name}_sizes) = (struct {name}_sizes){{{', '.join(arguments[:3])}}};\n"
        parameters[:3], arguments[:3] = [f"struct {name}_sizes* g"], [f"&ENTRY({name}_sizes)"]
        owner = "g->" if program.sizes_in == "struct" else f"ENTRY({name}_sizes)."
        body = re.sub(r"\b[nml]\b", lambda size: owner + size[0], body)

    if "CLAIM(" in body:
        head += c_claim(f"ENTRY({name}_claim)", program.arrays[0].element)
        body = body.replace("CLAIM(", f"ENTRY({name}_claim)(")
    for element, helper in program.helpers:
        # Its name must not make it a kernel.
        helper_name = f"ENTRY(help_{name}_{element})"
        head += c_helper(helper_name, element, helper) * (f"HELP_{element}(" in body)
        body = body.replace(f"HELP_{element}(", f"{helper_name}(")
    parameters += [f"{constant.type} {constant.name}" for constant in program.constants]
    arguments += [constant.start for constant in program.constants]

    locals_ = [f"{v.type} {v.name} = {v.start};" for v in used_variables(program)]
    locals_ += ["const i32 me = call->thread;"] * (program.threads > 1)
    for table in program.tables:
        entries = ", ".join(table.entries)
        locals_.append(f"{table.storage} {table.element} {table.name}[] = {{{entries}}};")
    for index, array in enumerate(program.arrays):
        if array.layout == "sized":
            locals_.append(f"EXISTS({array.name}, {HEADER_CELLS})")
        if array.layout == "local":
            locals_.append(f"{array.element} {array.name}[{FIXED_EXTENT}] = {{1, 2, 3}};")
            continue
        parameters.append(c_parameter(array))
        arguments.append(array.name if array.layout == "rows" else f"call->arrays[{index}]")
        if array.layout == "rows":
            setup += f"{array.element}* {array.name}[{FIXED_EXTENT}];\n"
            setup += f"pointAtRows((void**){array.name}, {FIXED_EXTENT}, call->arrays[{index}], "
            setup += f"call->sizes[3] * (i64)sizeof({array.element}));\n"
    stores = [f"call->{kind}[{index}] = {value};" for kind, index, value in results(program)]
    # A function with clones is never inlined, and clang will not be told so.
    has_clones = (program.inlining, program.target) == ("noinline", "clones")
    linkage = "static" if has_clones else INLINING[program.inlining]
    kernel = [
        f"{linkage} void {name}({', '.join(parameters)}, f64 factor, struct Call* call) {{",
        *locals_,
        body,
        "done:;",
        *stores,
        "}",
    ]
    entry = [
        f"void ENTRY({name})(struct Call* call) {{",
        f"{setup}{name}({', '.join(arguments)}, call->factor, call);\n}}",
    ]
    before, after = TARGETS[program.target]
    if program.inlining == "noinline":
        lines = [head, before, *kernel, after, *entry]
    else:
        # Under -march=native, clang will not inline a helper with a target into a clone.
        narrower = "WITHOUT_FMA" if program.target in ("attribute", "pragma") else ""
        lines = [head, narrower, *kernel, before, *entry, after]
    return indented("\n".join(lines)) + c_table(program)


def c_source(programs: Sequence[Program]) -> str:
    table = "".join(f"&{program.name}_program, " for program in programs)
    return (
        '#include "harness.h"\n\n'
        + "\n".join(map(c_program, programs))
        + f"#ifdef PROBING\nconst struct Program* const programs[] = {{{table}0}};\n#endif\n"
    )


def fortran_type(element: str) -> str:
    return f"{'real' if element in REALS else 'integer'}({int(element[1:]) // 8})"


def fortran_array(array: Array, layout: str) -> str:
    low = array.lower_bound
    extent = {"assumed": f"{low}:", "subscripts": "0:*"}.get(layout, f"{low}:{low} + p - 1")
    return f"{fortran_type(array.element)} :: {array.name}({', '.join([extent] * array.rank)})"


def fortran_pointing(index: int, array: Array) -> str:
    """The section's first element is the one that the harness points at."""
    address, row = f"call%arrays({index + 1})", f"{abs(array.step)} * p"
    if array.step < 0:
        back = f"({row} - 1) * {int(array.element[1:]) // 8}"
        address = f"transfer(transfer({address}, 0_8) - {back}, {address})"
    return f"call c_f_pointer({address}, {array.name}, [{row}{', p' * (array.rank - 1)}])"


def fortran_section(array: Array) -> str:
    if array.step == 1:
        return array.name
    ends = ":" if array.step > 0 else f"{-array.step} * p:1"
    return f"{array.name}({ends}:{array.step}{', :' * (array.rank - 1)})"


def fortran_helper(element: str, body: Node) -> str:
    return (
        f"subroutine help_{element}(cell, total, given, gain)\n"
        f"{fortran_type(element)} :: cell, total, given, gain, u, v, w, row(0:2)\n"
        f"integer :: q\n{body.text(fortran=True)}\nend subroutine"
    )


def fortran_program(program: Program) -> str:
    name, arrays, variables = program.name, program.arrays, used_variables(program)
    names = ", ".join(array.name for array in arrays)
    sizes = f"{fortran_type(program.size_type)} :: "
    in_module = program.sizes_in != "arguments"
    dummies = f"{'p' if in_module else 'n, m, l, p'}, {names}, factor, call"
    actuals = dummies.replace(names, ", ".join(map(fortran_section, arrays)))
    lines = [
        f"module JOIN({name}, BUILD)\nuse harness\nimplicit none",
        sizes + "n, m, l" if in_module else "",
        f"contains\nsubroutine {name}({dummies})",
        sizes + ("p" if in_module else "n, m, l, p"),
        *(fortran_array(array, array.layout) for array in arrays),
        "real(8) :: factor\ntype(call_t) :: call",
        *(f"{fortran_type(variable.type)} :: {variable.name}" for variable in variables),
        "integer(4) :: me\nme = call%thread" if program.threads > 1 else "",
        *(f"{variable.name} = {variable.start}" for variable in variables),
        program.body.text(fortran=True),
        "9 continue",
        *(f"call%{kind}({index + 1}) = {value}" for kind, index, value in results(program)),
        "end subroutine",
        *(fortran_helper(element, body) for element, body in program.helpers),
        f"subroutine enter(call) bind(c, name='{name}_' // BUILD_NAME)\ntype(call_t) :: call",
        sizes + ("p" if in_module else "n, m, l, p") + "\nreal(8) :: factor",
        *(
            f"{fortran_type(a.element)}, pointer, contiguous :: {a.name}({','.join(':' * a.rank)})"
            for a in arrays
        ),
        *(f"{size} = call%sizes({index + 1})" for index, size in enumerate(SIZES)),
        *(fortran_pointing(index, array) for index, array in enumerate(arrays)),
        f"factor = call%factor\ncall {name}({actuals})\nend subroutine\nend module",
    ]
    return indented("\n".join(lines))


def fortran_source(programs: Sequence[Program]) -> str:
    return '#include "harness.inc"\n\n' + "\n".join(map(fortran_program, programs))
