/** @param {View} view */
function sourceCard({ shape, variant, level }) {
  const title = `Source, with predicted ${level} misses per call`;
  const shown = [...new Set([variantOf(shape, 0), variant])];
  const byLine = shown.map(
    ({ lines }) =>
      new Map(lines.map(({ line, misses }) => [line, misses.find((m) => m.level === level)?.predicted ?? 0])),
  );
  const most = Math.max(0, ...byLine.flatMap((misses) => [...misses.values()]));
  const text = new Map(shape.source.lines.map((line, i) => [shape.source.first_line + i, line]));
  const numbers = new Set([...text.keys(), ...byLine.flatMap((misses) => [...misses.keys()])]);
  /** @param {number | undefined} count */
  const heat = (count) =>
    count === undefined
      ? ""
      : element("div", { class: "heat", style: `--share: ${percent(count, most)}` }, quantity(count));
  const listing = table(
    [
      ...shown.map((each) => /** @type {[string, string]} */ ([variantName(shape, each), "number"])),
      ["Line", "number muted"],
      [shape.location, ""],
    ],
    [...numbers]
      .sort((a, b) => a - b)
      .map((n) => [...byLine.map((misses) => heat(misses.get(n))), `${n}`, element("pre", {}, text.get(n) ?? "")]),
  );
  listing.className = "source";
  listing.querySelector("th:last-child")?.setAttribute("style", "width: 100%");
  const missing = caption("The source file was not found; --source-dir says where to look.");
  return card("source", title, scrolling(listing), ...(text.size > 0 ? [] : [missing]));
}

/** @param {View} view */
function verdictTable({ variant }) {
  const sampled = (variant.sampled_share ?? 1) < 1 ? `, ${percent(variant.sampled_share ?? 1, 1)} sampled` : "";
  /** @param {string} level */
  const verdict = (level) =>
    variant.verdicts
      .filter((each) => each.level === level)
      .map(({ finding, response }) => (response ? `${finding}; ${response}` : finding))
      .at(-1) ?? "–";
  return table(
    [[`#${variant.id}`, ""], ["Predicted", "number"], ["Measured", "number"], ["Source", ""], ["Verdict", "wraps"]],
    variant.misses.map(({ level, predicted, measured, source }) => [
      level,
      quantity(predicted),
      quantity(measured),
      source === "simulated" ? source + sampled : source,
      verdict(level),
    ]),
  );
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
  const loops = variant.loops ? element("pre", {}, variant.loops) : caption("Not recorded.");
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
  return card("refusals", "What was refused, and why", reasons.length > 0 ? list(reasons) : caption("Nothing."));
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
      card("agreement", "Predicted against measured misses", agreementChart(view), scrolling(verdictTable(view))),
      card("roofline", "Roofline", ...rooflineChart(view)),
    ),
    sourceCard(view),
    element("div", { class: "pair" }, ...compared.map((each) => loopsCard(shape, each))),
    countersCard(view),
    refusalsCard(shape),
  ];
}

/** @param {Shape} shape */
function shapeSummary(shape) {
  const swap = shape.swaps.filter(({ to }) => to === shape.winner).at(-1);
  const swapped = swap && shape.winner !== 0 ? `, swapped in at call ${swap.call}` : "";
  const calls = `${shape.totals.calls.toLocaleString("en")} calls in ${duration(shape.totals.run_ns)}`;
  return `${shape.location} · ${shape.label} · ${calls} · ${outcomeOf(shape)}${swapped}`;
}

/**
 * Returns a function that draws the charts again.
 * @param {TraceReport} report @param {Shape} shape
 */
function showShape(report, shape) {
  const levels = levelsOf(shape);
  /** @type {View} */
  const view = { report, shape, variant: variantOf(shape, shape.winner), level: levels[0] ?? "L1" };
  const variants = element("div", {});
  const details = element("div", {});
  const showDetails = () => {
    for (const chart of Object.values(Chart.instances)) chart.destroy();
    details.replaceChildren(...variantDetails(view));
  };
  /** @param {Variant} variant */
  const choose = (variant) => {
    view.variant = variant;
    showDetails();
  };
  const showAll = () => {
    if (!shape.refusal) variants.replaceChildren(card("variants", "Variants", variantTable(view, choose)));
    showDetails();
  };
  const select = element("select", { id: "level" }, ...levels.map((level) => element("option", { value: level }, level)));
  select.addEventListener("change", () => {
    view.level = select.value;
    showAll();
  });
  const title = element("h2", { id: "shape-title" }, shape.kernel);
  const picker = levels.length > 1 ? [element("label", {}, "Cache level ", select)] : [];
  byId("shape").replaceChildren(
    element("div", { class: "heading" }, title, ...picker),
    caption(shapeSummary(shape)),
    variants,
    details,
  );
  showAll();
  return showDetails;
}
