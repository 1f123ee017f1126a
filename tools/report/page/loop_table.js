/** @param {string} path */
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** In a narrow window, a longer name would take a second line of its row. */
const longestKernelName = 20;

/** A loop with less of the time shows its reason and advice only once it is chosen. */
const leastShareWithAdvice = 0.01;

/**
 * The file beside it tells kernels apart, so a long name can do without its scopes.
 * @param {string} kernel
 */
function kernelName(kernel) {
  const shown = kernel.length > longestKernelName ? kernel.replace(/^(\w+::)+/, "") : kernel;
  // One that is still long may also break between its words.
  const words = shown.length > longestKernelName ? shown.split(/(?<=_)(?!_)|(?<=[a-z])(?=[A-Z])/) : [shown];
  return element("span", { title: kernel }, ...words.flatMap(breakable));
}

/**
 * A loop of several shapes is summed up by how many of them have a winner.
 * @param {Loop} loop
 */
function outcomeOfLoop({ shapes, shape_count, won_count, finding }) {
  if (shape_count === 0) return finding.outcome === "no_region" ? "cannot be tuned" : coverageWords[finding.outcome];
  return shape_count > 1 && won_count > 0 ? `${won_count} of ${shape_count} with a winner` : outcomeOf(shapes[0]);
}

/**
 * One row for each loop in the source, with its shapes folded beneath it.
 * @param {TraceReport} report @param {(shape: Shape) => void} choose
 * @returns {[HTMLElement, (shape: Shape) => void]} the card, and a function that marks a shape in it
 */
function loopTable(report, choose) {
  const { shapes, whole_ns: whole, coverage, complete } = report;
  const loops = report.loops.filter((loop) => loop.is_loop);
  /** @param {number} ns */
  const bar = (ns) => element("div", { class: "bar", style: `--share: ${percent(ns, whole)}` });
  /** @type {Map<Loop | ShapeRow, HTMLElement>} */
  const labels = new Map();
  /** @type {Map<Loop, (open: boolean) => void>} */
  const folds = new Map();

  /** @param {Loop | ShapeRow} item @param {string} group @param {number | null} index @param {Content[]} text */
  const name = (item, group, index, ...text) => {
    if (index === null) return element("span", { class: "plain" }, ...text);
    const label = choice(group, () => choose(shapes[index]), ...text);
    labels.set(item, label);
    return label;
  };
  /** @param {Loop} loop */
  const where = (loop) => {
    const inside = loop.outer_line === null ? "" : `, part of line ${loop.outer_line}`;
    return element("span", { title: loop.location }, baseName(loop.location) + (loop.is_run ? ", a run of loops" : inside));
  };
  /** @param {Content[]} first @param {Time} time @param {string} saved @param {string} outcome */
  const plainRow = (first, time, saved = "", outcome = "") =>
    tableRow(
      columns.map(({ className }) => className),
      [...first, timeOf(time), percent(time.time_ns, whole), bar(time.time_ns), saved, outcome, ""],
    );
  /** @type {Map<Loop, HTMLElement[]>} */
  const shapeRows = new Map();
  /** @param {Loop} loop */
  const fold = (loop) => {
    if (loop.shape_count <= 1) return "";
    const rows = loop.shapes.map((shape) => {
      const label = element("div", { class: "sizes", title: shape.label }, name(shape, "shape", shape.index, shape.label));
      const row = plainRow([label, ""], shape, saving(shape.saved_ns), outcomeOf(shape));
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
    { heading: "Function", className: "name", key: (l) => l.kernel, cell: (l) => name(l, "loop", l.shapes[0]?.index ?? null, kernelName(l.kernel)) },
    { heading: "Where", className: "", key: (l) => l.location.replace(/\d+(-\d+)?$/, (lines, last = "") => lines.padStart(9 + last.length, "0")), cell: where },
    { heading: "Time", className: "number", key: (l) => l.time_ns, cell: timeOf, largestFirst: true },
    { heading: "Share", className: "number", cell: (l) => percent(l.time_ns, whole) },
    { heading: "", className: "share", cell: (l) => bar(l.time_ns) },
    { heading: "Saved", className: "number", key: (l) => l.saved_ns, cell: (l) => saving(l.saved_ns), largestFirst: true },
    { heading: "Outcome", className: "", cell: outcomeOfLoop },
    { heading: "", className: "", cell: fold },
  ];
  /** @param {Loop} loop */
  const adviceRows = (loop) => {
    if (loop.time_ns < leastShareWithAdvice * whole && loop.shape_count > 0) return [];
    const row = element("tr", { class: "why" }, element("td", { colspan: `${columns.length}` }, ...reasonAndAdvice(loop.finding)));
    row.addEventListener("click", () => getSelection()?.type !== "Range" && labels.get(loop)?.click());
    return [row];
  };
  /** @param {Loop} loop */
  const beneath = (loop) => [...adviceRows(loop), ...(shapeRows.get(loop) ?? [])];
  const elsewhere = whole * coverage.elsewhere;
  /** @param {Loop[]} rows */
  const totalOf = (rows) => rows.reduce((sum, loop) => sum + (loop.outer_line === null ? loop.time_ns : 0), 0);
  const listed = totalOf(report.loops);
  const outside = totalOf(report.loops.filter((loop) => !loop.is_loop));
  const leftOut = report.loop_count - report.loops.length;
  const more = [`${leftOut} more loops`, "see the JSON report"];
  const rest = complete ? ["Elsewhere", report.has_profile ? "not sampled" : "outside the hot loops"] : ["Not recorded", "in these loops or outside them"];
  const unlisted = { time_ns: Math.max(0, whole - elsewhere - listed) };
  const smaller = report.has_profile ? [plainRow(["Other code", "in small parts"], unlisted)] : [];
  const last = [
    ...(outside > 0 ? [plainRow(["Outside loops", "in the next table"], { time_ns: outside })] : []),
    ...(leftOut > 0 ? [plainRow(more, unlisted)] : smaller),
    plainRow(rest, { time_ns: elsewhere }),
  ];
  const box = scrolling(sortableTable(columns, loops, { column: 2, sign: -1 }, beneath, last));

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
  const terms = caption("loopswap times variants of each loop against the compiler's code, the original. The fastest is the winner, and stays in use.");
  /** @type {[(loop: Loop) => unknown, string][]} */
  const legends = [
    [(loop) => loop.estimated, "A time marked ~ is partly estimated from samples."],
    [(loop) => (loop.saved_ns ?? 0) < 0, "Time is lost in trying slower variants, and in compiling while no processor is idle."],
    [(loop) => loop.is_run, "A run of loops is several loops in a row, which are tuned as one."],
  ];
  const legend = legends.filter(([applies]) => loops.some(applies)).map(([, text]) => text);
  const title = "The loops that cost most, and what to do about them";
  return [card("time", title, terms, box, ...(legend.length > 0 ? [caption(legend.join(" "))] : [])), mark];
}

/**
 * The functions whose time is in none of their loops.
 * @param {TraceReport} report @returns {HTMLElement[]}
 */
function outsideLoopsCard({ loops, whole_ns }) {
  const rows = loops
    .filter((loop) => !loop.is_loop)
    .map((place) => [
      kernelName(place.kernel),
      baseName(place.location),
      timeOf(place),
      percent(place.time_ns, whole_ns),
      element("div", {}, ...reasonAndAdvice(place.finding)),
    ]);
  if (rows.length === 0) return [];
  const listing = table([["Function", "name"], ["Where", ""], ["Time", "number"], ["Share", "number"], ["What to do", "wraps"]], rows);
  return [card("outside", "Time that is not in a loop", scrolling(listing))];
}
