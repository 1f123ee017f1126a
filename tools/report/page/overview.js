/** @param {TraceReport} report @returns {[string, string]} a headline and its explanation */
function saving({ run_ns, totals, lacks_baseline, predicted_saved_ns }) {
  const took = `The run took ${duration(run_ns)}`;
  if (lacks_baseline && predicted_saved_ns === null)
    return ["The time saved is not known", `${took}; the original code was not timed.`];
  const net = totals.net_saved_ns + (predicted_saved_ns ?? 0);
  const amount = `${duration(Math.abs(net))} ${net < 0 ? "lost" : "saved"}, net of tuning`;
  const without = `${took}; on the original code it would have taken about ${duration(run_ns + net)}`;
  return lacks_baseline
    ? [`${amount} (predicted)`, `${without}, by the model where the original was not timed.`]
    : [amount, `${without}.`];
}

/** @param {TraceReport} report @returns {Content[]} */
function summaryElements(report) {
  const { processes: [process], process_count, totals, warnings } = report;
  const facts = [
    "loopswap",
    process.command.join(" "),
    process_count > 1 ? `${process_count} processes, times summed` : "",
    process.cpu,
    `${process.mode} mode`,
    `${process.fp} arithmetic`,
  ];
  const [headline, explanation] = saving(report);
  const shared = totals.shared_ns > 0 ? `, ${duration(totals.shared_ns)} of it on the program's processors` : "";
  const cost =
    `Tuning cost ${duration(totals.trial_ns)} in trials and ${duration(totals.blocked_ns)} of ` +
    `waiting, and the worker compiled for ${duration(totals.worker_ns)}${shared}.`;
  return [
    caption(facts.filter((fact) => fact).join(" · ")),
    element("h1", {}, headline),
    element("p", {}, explanation, element("br", {}), cost),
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

  byId("overview").append(...summaryElements(report), loops);
  if (report.shapes.length === 0) byId("shape").append(caption("No loop ran long enough to be tuned."));
  if (report.notes.length > 0) byId("notes").append(notesCard(report.notes));
  addEventListener("popstate", show);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
  show();
}

showReport();
