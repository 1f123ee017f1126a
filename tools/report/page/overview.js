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
    ...warnings.map((text) => element("p", { class: "warning" }, `Warning: ${text}.`)),
  ];
}

/** @param {TraceReport} report @param {(shape: Shape) => void} choose */
function timeCard({ shapes, shape_count, run_ns, totals }, choose) {
  // Threads can spend more time in loops than the run took.
  const whole = Math.max(run_ns, totals.run_ns);
  /** @param {number} ns */
  const share = (ns) => [
    duration(ns),
    percent(ns, whole),
    element("div", { class: "bar", style: `--share: ${percent(ns, whole)}` }),
  ];
  const rows = shapes.map((shape, index) => [
    choice("shape", index === 0, () => choose(shape), shape.kernel),
    `${shape.location}, ${shape.label}`,
    ...share(shape.totals.run_ns),
    outcomeOf(shape),
  ]);
  const listed = shapes.reduce((sum, shape) => sum + shape.totals.run_ns, 0);
  if (shape_count > shapes.length)
    rows.push([`${shape_count - shapes.length} more shapes`, "see the JSON report", ...share(totals.run_ns - listed), ""]);
  rows.push(["Everything else", "outside the tuned loops", ...share(whole - totals.run_ns), ""]);
  /** @type {[string, string][]} */
  const columns = [["Kernel", "wraps"], ["Where", "wraps"], ["Time", "number"], ["Share", "number"], ["", ""], ["Outcome", ""]];
  return card("time", "Where the remaining time is", scrolling(table(columns, rows)));
}

function showReport() {
  /** @type {TraceReport} */
  const report = JSON.parse(byId("data").textContent ?? "");
  document.title = `${report.processes[0].command[0] ?? "Report"} · loopswap`;
  let redraw = () => {};
  /** @param {Shape} shape */
  const choose = (shape) => (redraw = showShape(report, shape));
  byId("overview").append(...summaryElements(report), timeCard(report, choose));
  if (report.shapes.length > 0) choose(report.shapes[0]);
  else byId("shape").append(caption("No loop ran long enough to be tuned."));
  if (report.notes.length > 0)
    byId("notes").append(card("log", "Notes", list(report.notes.map(({ level, text }) => `${level}: ${text}`))));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => redraw());
}

showReport();
