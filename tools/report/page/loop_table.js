/** @param {string} path */
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** In a narrow window, a longer name would take a second line of its row. */
const longestKernelName = 20;

/**
 * The file beside it tells kernels apart, so a long name can do without its scopes.
 * @param {string} kernel
 */
function kernelName(kernel) {
  const shown = kernel.length > longestKernelName ? kernel.replace(/^(\w+::)+/, "") : kernel;
  return element("span", { title: kernel }, ...breakable(shown));
}

/**
 * A loop of several shapes is summed up by how many of them have a winner.
 * @param {Loop} loop
 */
function outcomeOfLoop({ shapes, shape_count, won_count }) {
  if (shape_count === 1) return outcomeOf(shapes[0]);
  return won_count > 0 ? `${won_count} of ${shape_count} with a winner` : "original kept";
}

/**
 * One row for each loop in the source, with its shapes folded beneath it.
 * @param {TraceReport} report @param {(shape: Shape) => void} choose
 * @returns {[HTMLElement, (shape: Shape) => void]} the card, and a function that marks a shape in it
 */
function loopTable(report, choose) {
  const { loops, loop_count, shapes, run_ns, totals, complete } = report;
  // Threads can spend more time in loops than the run took.
  const whole = Math.max(run_ns, totals.run_ns);
  /** @param {number} ns */
  const bar = (ns) => element("div", { class: "bar", style: `--share: ${percent(ns, whole)}` });
  /** @type {Map<Loop | ShapeRow, HTMLElement>} */
  const labels = new Map();
  /** @type {Map<Loop, (open: boolean) => void>} */
  const folds = new Map();

  /** @param {Loop | ShapeRow} item @param {string} group @param {number | null} index @param {Content[]} text */
  const name = (item, group, index, ...text) => {
    if (index === null) return element("span", { title: "Its details are in the JSON report." }, ...text);
    const label = choice(group, () => choose(shapes[index]), ...text);
    labels.set(item, label);
    return label;
  };
  /** @param {Loop} loop */
  const where = (loop) => {
    const inside = loop.outer_line === null ? "" : `, part of line ${loop.outer_line}`;
    return element("span", { title: loop.location }, baseName(loop.location) + inside);
  };
  /** @param {Content[]} first @param {number} ns @param {string} saved @param {string} outcome */
  const plainRow = (first, ns, saved = "", outcome = "") =>
    tableRow(
      columns.map(({ className }) => className),
      [...first, duration(ns), percent(ns, whole), bar(ns), saved, outcome, ""],
    );
  /** @type {Map<Loop, HTMLElement[]>} */
  const shapeRows = new Map();
  /** @param {Loop} loop */
  const fold = (loop) => {
    if (loop.shape_count === 1) return "";
    const rows = loop.shapes.map((shape) => {
      const label = element("div", { class: "sizes", title: shape.label }, name(shape, "shape", shape.index, shape.label));
      const row = plainRow([label, ""], shape.run_ns, duration(shape.saved_ns), outcomeOf(shape));
      row.cells[1].remove();
      row.cells[0].colSpan = 2;
      row.className = "shape";
      return row;
    });
    shapeRows.set(loop, rows);
    const button = element("button", { type: "button", class: "fold" }, `${loop.shape_count} shapes`);
    /** @param {boolean} open */
    const setOpen = (open) => {
      button.setAttribute("aria-expanded", `${open}`);
      for (const row of rows) row.hidden = !open;
    };
    button.addEventListener("click", () => setOpen(rows[0].hidden));
    folds.set(loop, setOpen);
    setOpen(false);
    return button;
  };

  /** @type {Column<Loop>[]} */
  const columns = [
    { heading: "Kernel", className: "name", key: (l) => l.kernel, cell: (l) => name(l, "loop", l.shapes[0].index, kernelName(l.kernel)) },
    { heading: "Where", className: "", key: (l) => l.location.replace(/\d+$/, (n) => n.padStart(9, "0")), cell: where },
    { heading: "Time", className: "number", key: (l) => l.run_ns, cell: (l) => duration(l.run_ns), largestFirst: true },
    { heading: "Share", className: "number", cell: (l) => percent(l.run_ns, whole) },
    { heading: "", className: "share", cell: (l) => bar(l.run_ns) },
    { heading: "Saved", className: "number", key: (l) => l.saved_ns, cell: (l) => duration(l.saved_ns), largestFirst: true },
    { heading: "Outcome", className: "", cell: outcomeOfLoop },
    { heading: "", className: "", cell: fold },
  ];
  const listed = loops.reduce((sum, loop) => sum + (loop.outer_line === null ? loop.run_ns : 0), 0);
  const more = [`${loop_count - loops.length} more loops`, "see the JSON report"];
  const rest = complete ? ["Everything else", "outside the tuned loops"] : ["Not recorded", "in these loops or outside them"];
  const last = [
    ...(loop_count > loops.length ? [plainRow(more, Math.max(0, totals.run_ns - listed))] : []),
    plainRow(rest, whole - totals.run_ns),
  ];
  const box = scrolling(sortableTable(columns, loops, { column: 2, sign: -1 }, (loop) => shapeRows.get(loop) ?? [], last));

  /** @param {Shape} chosen */
  const mark = (chosen) => {
    /** @param {ShapeRow} row */
    const isChosen = (row) => row.index !== null && shapes[row.index] === chosen;
    for (const loop of loops) {
      const place = loop.shapes.findIndex(isChosen);
      if (place > 0) folds.get(loop)?.(true);
      setChosen(labels.get(loop), place >= 0, box);
      for (const row of loop.shapes) setChosen(labels.get(row), isChosen(row), box);
    }
  };
  return [card("time", "Where the remaining time is", box), mark];
}
