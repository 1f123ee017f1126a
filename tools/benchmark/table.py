"""A table that is printed row by row, since each row takes seconds to measure."""


class Table:
    def __init__(self, headings: list[str], names: list[str], markdown: bool) -> None:
        self.markdown = markdown
        first = max(len(name) for name in [headings[0], *names])
        self.widths = [first, *(max(len(heading), 8) for heading in headings[1:])]
        self.row(headings)
        if markdown:
            self.row(["-" * first, *("-" * (width - 1) + ":" for width in self.widths[1:])])

    def row(self, cells: list[str]) -> None:
        cells = cells + [""] * (len(self.widths) - len(cells))
        padded = [cell.rjust(width) for cell, width in zip(cells, self.widths)]
        padded[0] = cells[0].ljust(self.widths[0])
        line = f"| {' | '.join(padded)} |" if self.markdown else "  ".join(padded).rstrip()
        print(line, flush=True)


def figure(value: float | None, form: str = ".2f") -> str:
    return "-" if value is None else format(value, form)
