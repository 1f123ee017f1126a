/**
 * A line that is too long for its card continues under its own indentation.
 * @param {string} text
 */
function code(text) {
  const lines = text.trimEnd().split("\n");
  return element("pre", {}, ...lines.map((line) => element("span", { style: `--indent: ${line.search(/\S|$/) + 4}ch` }, line)));
}

/** @param {View} view */
function sourceCard({ shape, variant, level }) {
  const title = `Source, with predicted ${level} misses per call`;
  const shown = [...new Set([variantOf(shape, 0), variant])];
  const byLine = shown.map(
    ({ lines }) =>
      new Map(lines.map(({ line, misses }) => [line, misses.find((m) => m.level === level)?.predicted ?? 0])),
  );
  const most = Math.max(0, ...byLine.flatMap((misses) => [...misses.values()]));
  const text = new Map(shape.source.flatMap(({ first_line, lines }) => lines.map((line, i) => [first_line + i, line])));
  const numbers = [...new Set([...text.keys(), ...byLine.flatMap((misses) => [...misses.keys()])])];
  // The loop comes first. What is written above it can only have been inlined, and follows it.
  const start = shape.source[0]?.first_line ?? shape.line;
  numbers.sort((a, b) => Number(a < start) - Number(b < start) || a - b);
  /** @param {number | undefined} count */
  const heat = (count) =>
    count === undefined
      ? ""
      : element("div", { class: "heat", style: `--share: ${percent(count, most)}` }, quantity(count));
  const listing = table(
    [
      ...shown.map((each) => /** @type {[string, string]} */ ([variantName(shape, each), "number"])),
      ["Line", "number muted"],
      [baseName(shape.location), ""],
    ],
    numbers.map((n) => [...byLine.map((misses) => heat(misses.get(n))), n > 0 ? `${n}` : "none", code(text.get(n) ?? "")]),
  );
  [...listing.tBodies[0].rows].forEach((row, index) => {
    if (index === 0 || numbers[index] === numbers[index - 1] + 1) return;
    const gap = numbers[index] < numbers[index - 1] ? "Inlined from earlier in the file" : "⋮";
    row.before(element("tr", { class: "gap" }, element("td", { colspan: `${row.cells.length}` }, gap)));
  });
  listing.className = "source";
  listing.querySelector("th:last-child")?.setAttribute("style", "width: 100%");
  const missing = caption("The source file was not found; --source-dir says where to look.");
  return card("source", title, scrolling(listing), ...(text.size > 0 ? [] : [missing]));
}

/** @param {View} view */
function verdictTable({ report, variant }) {
  const sampled = (variant.sampled_share ?? 1) < 1 ? `, ${percent(variant.sampled_share ?? 1, 1)} sampled` : "";
  /** @param {string} level */
  const verdict = (level) =>
    variant.verdicts
      .filter((each) => each.level === level)
      .map(({ finding, response }) => {
        const found = finding === "agrees" ? `agrees within ${ratio(report.agreement_factor)}, allowing for sampling` : finding;
        return response ? `${found}; ${response}` : found;
      })
      .at(-1) ?? "–";
  /** @param {Misses} misses @param {string} remark */
  const row = ({ level, predicted, predicted_cold, measured, source }, remark) => [
    level,
    [...new Set([predicted, predicted_cold ?? predicted].map((count) => quantity(count)))].join(", cold "),
    quantity(measured),
    source === "simulated" ? source + sampled : source,
    remark,
  ];
  return table(
    [[`#${variant.id}`, ""], ["Predicted", "number"], ["Measured", "number"], ["Source", "order"], ["Verdict", "wraps"]],
    variant.misses.flatMap((misses) => [row(misses, verdict(misses.level)), ...(misses.beside ? [row(misses.beside, "")] : [])]),
  );
}

/** @param {View} view @returns {Content[]} */
function arraysCard({ shape, variant, level }) {
  const rows = variant.arrays.map(({ line, array, misses }) => {
    const { predicted = null, simulated = null } = misses.find((m) => m.level === level) ?? {};
    return [line > 0 ? `${line}` : "none", element("code", {}, array), quantity(predicted), quantity(simulated)];
  });
  if (rows.length === 0) return [];
  const listing = table([["Line", "number muted"], ["Array", ""], ["Predicted", "number"], ["Simulated", "number"]], rows);
  return [card("arrays", `${level} misses per call of ${variantName(shape, variant)}, by line and array`, scrolling(listing))];
}

/** @param {Variant} variant @returns {Content[]} */
function guessCaveats({ guessed_share, verdicts }) {
  const simulated = `The simulator guessed ${percent(guessed_share ?? 0, 1)} of the addresses, since the data decides them.`;
  const predicted = "The prediction guesses trip counts or indirect accesses, since the data decides them.";
  return [
    ...(guessed_share ? [caption(`${simulated} The measured misses may be far off.`)] : []),
    ...(guessed_share || verdicts.some(({ finding }) => finding === "depends on data") ? [caption(predicted)] : []),
  ];
}

/** @param {View} view */
function countersCard(view) {
  const charts = counterCharts(view);
  const reason = view.report.processes[0].counters_note || "none was read around these calls";
  return card(
    "counters",
    "Hardware counters",
    charts.length > 0 ? element("div", { class: "pair" }, ...charts) : caption(`Nothing to draw (${reason}).`),
  );
}

/** @param {Shape} shape @param {Variant} variant */
function loopsCard(shape, variant) {
  const loops = variant.loops ? code(variant.loops) : caption("Not recorded.");
  return card(`loops-${variant.id}`, `Loops of ${variantName(shape, variant)}`, scrolling(loops));
}

/** @param {Refusal} refusal @param {boolean} failed */
function refusalText({ schedule, reason, line, unknown }, failed) {
  const fate = unknown ? "may be legal, but the analysis gave up" : failed ? "failed" : "was refused";
  return `${atLine(line)}${schedule} ${fate}: ${reason}`;
}

/** @param {Shape} shape */
function refusalsCard({ refusal, remarks, compiles, refused_schedules }) {
  const reasons = [
    ...[...(refusal ? [refusal] : []), ...remarks].map(({ line, text }) => atLine(line) + text),
    ...compiles
      .filter(({ outcome }) => outcome === "refused" || outcome === "failed")
      .map((c) => refusalText(c, c.outcome === "failed")),
    ...refused_schedules.map((each) => refusalText(each, false)),
  ];
  return card("refusals", "What was refused, and why", reasons.length > 0 ? scrolling(list(reasons)) : caption("Nothing."));
}

/**
 * All that depends on the chosen variant.
 * @param {View} view @returns {Content[]}
 */
function variantDetails(view) {
  const { shape, variant } = view;
  if (shape.refusal) return [refusalsCard(shape), sourceCard(view)];
  const compared = [...new Set([variantOf(shape, 0), variant])];
  return [
    card("timeline", "Calls, compiles and swaps", timelineChart(view)),
    element(
      "div",
      { class: "pair" },
      card("agreement", "Predicted against measured misses", agreementChart(view), scrolling(verdictTable(view)), ...guessCaveats(variant)),
      card("roofline", "Roofline", ...rooflineChart(view)),
    ),
    sourceCard(view),
    ...arraysCard(view),
    element("div", { class: "pair wide" }, ...compared.map((each) => loopsCard(shape, each))),
    countersCard(view),
    refusalsCard(shape),
  ];
}

/** @param {TraceReport} report @param {Shape} shape */
function shapeSummary({ complete }, shape) {
  const { winner, totals } = shape;
  const swap = shape.swaps.filter(({ to }) => to === winner).at(-1);
  const swapped = swap && winner !== 0 ? `, swapped in at call ${swap.call}` : "";
  const calls = `${complete ? "" : "at least "}${totals.calls.toLocaleString("en")} calls in ${duration(totals.run_ns)}`;
  const unwatched = totals.estimated_unwatched_ns > 0 ? `, and an estimated ${duration(totals.estimated_unwatched_ns)} unwatched` : "";
  const outcome = outcomeOf({ outcome: shape.outcome, winner, speed_up: variantOf(shape, winner).speed_up });
  return `${shape.location} · ${shape.label} · ${calls}${unwatched} · ${outcome}${swapped}`;
}

/**
 * Returns a function that shows what is chosen. It rebuilds only the parts that have changed, so
 * that a control keeps the keyboard's focus while it is being used.
 * @param {TraceReport} report @param {(change: Partial<Chosen>) => void} choose
 */
function shapeView(report, choose) {
  const order = { column: 0, sign: 1 };
  const variants = element("div", {});
  const details = element("div", {});
  const select = element("select", { id: "level", autocomplete: "off" });
  select.addEventListener("change", () => choose({ level: select.value }));
  /** @type {View | undefined} */
  let shown;
  /** @type {(variant: Variant) => void} */
  let markVariant = () => {};

  /** @param {Shape} shape */
  const showHeading = (shape) => {
    const levels = levelsOf(shape);
    select.replaceChildren(...levels.map((level) => element("option", { value: level }, level)));
    const title = element("h2", { id: "shape-title" }, ...breakable(shape.kernel));
    const picker = levels.length > 1 ? [element("label", {}, "Cache level ", select)] : [];
    const heading = element("div", { class: "heading" }, title, ...picker);
    const finding = element("div", { id: "finding" }, ...reasonAndAdvice(shape));
    byId("shape").replaceChildren(heading, caption(shapeSummary(report, shape)), finding, variants, details);
  };
  /** @param {View} view */
  const showVariants = (view) => {
    const [made, mark] = variantTable(view, order, (variant) => choose({ variant }));
    variants.replaceChildren(...(view.shape.refusal ? [] : [made]));
    markVariant = mark;
  };
  return (/** @type {Chosen} */ { shape, variant, level }) => {
    const levels = levelsOf(shape);
    const view = { report, shape, variant, level: levels.find((each) => each === level) ?? levels[0] ?? "L1" };
    if (shape !== shown?.shape) showHeading(shape);
    if (shape !== shown?.shape || view.level !== shown.level) showVariants(view);
    shown = view;
    select.value = view.level;
    markVariant(variant);
    for (const chart of Object.values(Chart.instances)) chart.destroy();
    details.replaceChildren(...variantDetails(view));
  };
}
