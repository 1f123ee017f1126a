const cacheLineBytes = 64;
/** Marks differ in form as well as in colour. Each is Chart.js's name and a glyph for the table. */
const markForms = [["triangle", "▲"], ["rectRot", "◆"], ["crossRot", "✕"], ["cross", "+"]];

/** @param {string} name */
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/** @param {number} index */
function nthMark(index) {
  const [form, glyph] = markForms[index % markForms.length];
  return { hue: `series${index % 5}`, form, glyph };
}

/** @param {Shape} shape @param {Variant} variant */
function markOf(shape, variant) {
  if (variant.id === 0) return { hue: "original", form: "rect", glyph: "■" };
  if (variant.id === shape.winner) return { hue: "winner", form: "circle", glyph: "●" };
  return nthMark(shape.variants.indexOf(variant));
}

/** @param {View} view @param {Variant} variant @param {Point[]} data @param {number} size @returns {Series} */
function variantSeries({ shape, variant: chosen }, variant, data, size) {
  const { hue, form } = markOf(shape, variant);
  return {
    label: variantName(shape, variant),
    data,
    pointStyle: form,
    pointRadius: variant === chosen ? 1.5 * size : size,
    borderColor: colour(hue),
    backgroundColor: colour(hue),
    inLegend: variant === chosen || variant.id === 0 || variant.id === shape.winner,
  };
}

/** @param {string} label @param {Point[]} data @param {object} style @returns {Series} */
function line(label, data, style) {
  const look = { showLine: true, pointRadius: 0, pointStyle: "line", borderWidth: 1.5 };
  return { label, data, ...look, borderColor: colour("muted"), inLegend: true, order: 1, ...style };
}

/**
 * The ends of a logarithmic axis that leave room around the values.
 * @param {number[]} values
 */
function range(values) {
  return { min: Math.min(...values) / 1.6, max: Math.max(...values) * 1.6 };
}

/** @param {Axis} axis */
function scale({ title, format, logarithmic, min, max }) {
  const decades = min && max ? Math.log10(max / min) : 0;
  const leading = decades > 3 ? [1] : decades > 1 ? [1, 2, 5] : [1, 2, 3, 4, 5, 6, 7, 8, 9];
  /** @param {{ ticks: { value: number }[] }} built */
  const keepRoundTicks = (built) => {
    built.ticks = built.ticks.filter(({ value }) =>
      leading.includes(Number(value.toExponential(6).split("e")[0])),
    );
  };
  return {
    type: logarithmic ? "logarithmic" : "linear",
    min,
    max,
    title: { display: true, text: title },
    ticks: { callback: format, maxRotation: 0 },
    ...(logarithmic ? { afterBuildTicks: keepRoundTicks } : {}),
  };
}

/** @param {string} description @param {Axis} x @param {Axis} y @param {Series[]} datasets */
function plot(description, x, y, datasets) {
  Chart.defaults.color = colour("muted");
  Chart.defaults.borderColor = colour("rule");
  const canvas = element("canvas", { role: "img", "aria-label": description });
  /** @param {{ raw: Point, dataset: Series }} item */
  const label = ({ raw, dataset }) =>
    `${raw.label ?? dataset.label}: ${x.format(raw.x)}, ${y.format(raw.y)}`;
  /** @param {{ datasetIndex: number }} item */
  const filter = ({ datasetIndex }) =>
    datasets[datasetIndex].inLegend && datasets[datasetIndex].data.length > 0;
  const options = {
    animation: false,
    maintainAspectRatio: false,
    scales: { x: scale(x), y: scale(y) },
    plugins: {
      legend: { labels: { usePointStyle: true, boxHeight: 7, filter } },
      tooltip: { callbacks: { label } },
    },
  };
  // A chart takes its size from the page, so it is made once the canvas is there.
  queueMicrotask(() => new Chart(canvas, { type: "scatter", data: { datasets }, options }));
  return element("div", { class: "chart" }, canvas);
}

/**
 * Tuning takes the first moments of a run, which only a logarithmic axis shows.
 * @param {Shape} shape @returns {Axis}
 */
function timeAxis(shape) {
  const starts = shape.variants.flatMap((variant) => variant.samples.map(([at]) => at));
  const times = [...starts, ...shape.compiles.map((compile) => compile.at_ns)];
  const { min, max } = range(times.map((at) => Math.max(at, 1e6)));
  return { title: "time since the start", format: duration, logarithmic: true, min, max: max / 1.4 };
}

/** @param {View} view @param {(sample: Sample) => number | null} value @param {Axis} x */
function sampleSeries(view, value, x) {
  return view.shape.variants.map((variant) => {
    const points = variant.samples.flatMap((sample) => {
      const y = value(sample);
      const label = `${variantName(view.shape, variant)}, call ${sample[1]}`;
      return y === null ? [] : [{ x: Math.max(sample[0], x.min ?? 0), y, label }];
    });
    return variantSeries(view, variant, points, points.length > 100 ? 1.5 : 3.5);
  });
}

/** @param {View} view */
function timelineChart(view) {
  const { shape } = view;
  const x = timeAxis(shape);
  const calls = sampleSeries(view, ([, , ns]) => (ns > 0 ? ns : null), x);
  const times = calls.flatMap((series) => series.data.map((point) => point.y));
  if (times.length === 0) return caption("No call was timed.");
  const { min, max } = range(times);
  const gap = { x: NaN, y: NaN };
  const swaps = shape.swaps.flatMap(({ at_ns, to, call }) => {
    const label = `swap to #${to} at call ${call}`;
    return [{ x: at_ns, y: min / 1.4, label }, { x: at_ns, y: max, label }, gap];
  });
  const compiles = shape.compiles.flatMap(({ at_ns, ns, schedule, outcome, unknown }) => {
    const point = { y: min / 1.15, label: `${unknown ? "gave up" : outcome} in ${duration(ns)}, ${schedule}` };
    return [{ ...point, x: at_ns }, { ...point, x: at_ns + ns }, gap];
  });
  const y = { title: "time per call", format: duration, logarithmic: true, min: min / 1.4, max };
  return plot("The time of each timed call, by variant; the table has the medians", x, y, [
    ...calls,
    line("swap", swaps, { borderDash: [5, 4] }),
    line("compile", compiles, { borderWidth: 6 }),
  ]);
}

/**
 * One chart for each hardware event that was counted.
 * @param {View} view @returns {Content[]}
 */
function counterCharts(view) {
  const x = timeAxis(view.shape);
  return view.report.processes[0].events.flatMap((event, index) => {
    const series = sampleSeries(view, (sample) => sample[3 + index] ?? null, x);
    if (series.every(({ data }) => data.length === 0)) return [];
    const y = { title: `${event} per call`, format: quantity, logarithmic: false, min: 0 };
    return [plot(`The count of ${event} in each timed call`, x, y, series)];
  });
}

/** @param {View} view */
function agreementChart({ shape, variant: chosen }) {
  const levels = levelsOf(shape).map((level, index) => {
    const compared = shape.variants.flatMap((variant) => {
      const { predicted = null, measured = null, source = "" } = missesAt(variant, level) ?? {};
      if (predicted === null || measured === null) return [];
      if (Math.max(predicted, measured) < 1) return [];
      const label = `${variantName(shape, variant)}, ${level}, ${source}`;
      return [{ x: Math.max(predicted, 1), y: Math.max(measured, 1), label, variant }];
    });
    const { hue, form } = nthMark(index);
    return {
      label: level,
      data: compared.map(({ x, y, label }) => ({ x, y, label })),
      pointRadius: compared.map(({ variant }) => (variant === chosen ? 8 : 4)),
      pointStyle: form,
      borderWidth: 2,
      borderColor: colour(hue),
      backgroundColor: colour(hue),
      inLegend: true,
    };
  });
  const values = levels.flatMap(({ data }) => data.flatMap(({ x, y }) => [x, y]));
  if (values.length === 0) return caption("No variant has misses that were both predicted and measured.");
  const { min, max } = range(values);
  const axis = { format: quantity, logarithmic: true, min, max };
  const sources = new Set(shape.variants.flatMap(({ misses }) => misses.map((m) => m.source)));
  sources.delete("unavailable");
  return plot(
    "Predicted against measured misses, with the line on which they agree",
    { ...axis, title: "predicted misses per call" },
    { ...axis, title: `measured (${[...sources].join(", ")})` },
    [...levels, line("agreement", [{ x: min, y: min }, { x: max, y: max }], {})],
  );
}

/** @param {View} view @returns {Content[]} */
function rooflineChart(view) {
  const { report, shape, level } = view;
  const series = shape.variants.map((variant) => {
    const misses = missesAt(variant, level);
    const count = misses?.measured ?? misses?.predicted;
    if (!count || !variant.median_ns || !shape.flops) return variantSeries(view, variant, [], 5);
    const source = misses?.measured ? misses.source : "predicted";
    const label = `${variantName(shape, variant)}, ${source} misses`;
    const point = { x: shape.flops / (count * cacheLineBytes), y: shape.flops / variant.median_ns };
    return variantSeries(view, variant, [{ ...point, label }], 5);
  });
  const points = series.flatMap(({ data }) => data);
  if (points.length === 0) return [caption(`No variant has flops, a time and ${level} misses.`)];

  const peak = report.roofs?.gigaflops ?? 0;
  const bandwidth = report.roofs?.bandwidth[level] ?? 0;
  const roofed = peak > 0 && bandwidth > 0;
  const across = range([...points.map(({ x }) => x), ...(roofed ? [peak / bandwidth / 4, 4 * peak / bandwidth] : [])]);
  /** @param {number} top */
  const roof = (top) =>
    [across.min, top / bandwidth, across.max].map((x) => ({ x, y: Math.min(top, x * bandwidth) }));
  const roofs = roofed
    ? [line("double roof", roof(peak), {}), line("float roof (dashed)", roof(2 * peak), { borderDash: [5, 4] })]
    : [];
  const up = range([...points, ...roofs.flatMap(({ data }) => data)].map(({ y }) => y));
  const axis = { format: quantity, logarithmic: true };
  const x = { ...axis, ...across, title: `flops per byte that misses ${level}` };
  return [
    plot("Speed against arithmetic intensity", x, { ...axis, ...up, title: "Gflop/s" }, [...series, ...roofs]),
    caption(
      roofed
        ? `One thread's roofs, measured as this report was made: ${quantity(peak)} Gflop/s in ` +
            `double, and ${quantity(bandwidth)} GB/s from beyond ${level}.`
        : `The roofs of a cache level are drawn when the report is made on ${report.processes[0].host}.`,
    ),
  ];
}
