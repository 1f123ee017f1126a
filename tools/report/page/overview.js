/** @param {TraceReport} report @returns {[string, string]} a headline and its explanation */
function speedUp({ run_ns, speed_up, totals, lacks_baseline, predicted_saved_ns }) {
  const took = `The run took ${duration(run_ns)}`;
  if (speed_up === null)
    return ["The speed-up is not known", `${took}${lacks_baseline ? "; the original code was not timed" : ""}.`];
  const net = totals.net_saved_ns + (predicted_saved_ns ?? 0);
  const headline = `About ${speed_up.toFixed(speed_up < 10 ? 2 : 1)}× as fast as on the original code`;
  const amount = `${duration(Math.abs(net))} ${net < 0 ? "lost" : "saved"}, net of tuning`;
  const without = `${took}, and would have taken about ${duration(run_ns + net)} without loopswap: ${amount}`;
  return lacks_baseline
    ? [`${headline} (predicted)`, `${without}, by the model where the original was not timed.`]
    : [headline, `${without}.`];
}

/** @param {TraceReport} report */
function coverageCard({ coverage, estimated_share, has_profile, elsewhere_note }) {
  const all = /** @type {(keyof typeof coverageWords)[]} */ (Object.keys(coverageWords));
  const parts = all.filter((part) => has_profile || (part !== "no_region" && part !== "outside_loops"));
  const segments = parts.map((part) => element("div", { class: part, style: `width: ${percent(coverage[part], 1)}` }));
  const legend = parts.map((part) =>
    element("li", {}, element("span", { class: part }), element("b", {}, percent(coverage[part], 1)), ` ${coverageWords[part]}`),
  );
  const elsewhere = has_profile
    ? "Elsewhere is the time that no sample shows, such as waiting."
    : `Elsewhere is all time outside the hot loops. ${elsewhere_note}`;
  const estimate = ` ${percent(estimated_share, 1)} of the time is estimated from samples.`;
  return card(
    "coverage",
    "All of the run's time",
    element("div", { class: "stack", "aria-hidden": "true" }, ...segments),
    element("ul", { class: "legend" }, ...legend),
    element("p", { class: "muted" }, ...withCode(elsewhere + (estimated_share > 0 ? estimate : ""))),
  );
}

/** @param {TraceReport} report @returns {Content[]} */
function summaryElements(report) {
  const { processes: [process], process_count, cost, busy_note, warnings } = report;
  const facts = [
    "loopswap",
    process.command.join(" "),
    process_count > 1 ? `${process_count} processes, times summed` : "",
    process.cpu,
    `${process.mode} mode`,
    `${process.fp} arithmetic`,
  ];
  const [headline, explanation] = speedUp(report);
  return [
    caption(facts.filter((fact) => fact).join(" · ")),
    element("h1", {}, headline),
    element("p", {}, explanation, element("br", {}), element("span", { class: "muted" }, cost)),
    ...(busy_note ? [element("p", { id: "busy" }, busy_note)] : []),
    ...(report.next_command ? [element("p", { id: "next" }, element("b", {}, "To gain more, try "), element("code", {}, report.next_command))] : []),
    element("div", { class: "warnings" }, ...warnings.map((text) => element("p", { class: "warning" }, `Warning: ${text}.`))),
  ];
}

/** @param {Note[]} notes */
function notesCard(notes) {
  const items = notes.map(({ level, text, subjects }) => {
    if (subjects.length === 0) return element("li", {}, `${level}: ${text}`);
    const summary = element("summary", {}, `${level}, for ${subjects.length} loops or kernels: ${text}`);
    return element("li", {}, element("details", {}, summary, list(subjects)));
  });
  return card("log", "Notes", scrolling(element("ul", {}, ...items)));
}

function showReport() {
  /** @type {TraceReport} */
  const report = JSON.parse(byId("data").textContent ?? "");
  document.title = `${report.processes[0].command[0] ?? "Report"} · loopswap`;

  const show = () => {
    const chosen = readAddress(report);
    if (!chosen) return;
    markShape(chosen.shape);
    showShape(chosen);
  };
  /** @param {Partial<Chosen>} change */
  const choose = (change) => {
    const chosen = readAddress(report);
    if (chosen) writeAddress({ ...chosen, ...change });
    show();
  };
  const showShape = shapeView(report, choose);
  const [loops, markShape] = loopTable(report, (shape) => choose({ shape, variant: variantOf(shape, shape.winner) }));

  byId("overview").append(...summaryElements(report), coverageCard(report), loops, ...outsideLoopsCard(report));
  if (report.shapes.length === 0) byId("shape").append(caption("No loop ran long enough to be tuned."));
  if (report.notes.length > 0) byId("notes").append(notesCard(report.notes));
  addEventListener("popstate", show);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
  show();
}

showReport();
