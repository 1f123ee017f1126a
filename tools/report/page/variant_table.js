/** The extremes of fewer samples than this hold the median with less than 95% confidence. */
const fewestForInterval = 6;

/**
 * @param {string} heading @param {(variant: Variant) => number | null} key
 * @param {(value: number | null) => string} format @returns {Column<Variant>}
 */
function numberColumn(heading, key, format) {
  return { heading, className: "number", key, cell: (variant) => format(key(variant)) };
}

/** @param {Variant} variant */
function intervalText({ median_ns, low_ns, high_ns, timed_calls }) {
  if (median_ns === null) return "–";
  if (low_ns === null || timed_calls < fewestForInterval) return "too few calls";
  const [low, high] = [duration(low_ns), duration(high_ns)];
  return low === high ? `within 1% of ${low}` : `${low} to ${high}`.replace(/(?<=\d) /g, "\u00a0");
}

/** @param {View} view @param {(variant: Variant) => Content} name @returns {Column<Variant>[]} */
function variantColumns({ level }, name) {
  /** @param {Variant} variant */
  const measured = (variant) => {
    const { measured = null, source = "" } = missesAt(variant, level) ?? {};
    if (measured === null) return "–";
    const origin = variant.guessed_share ? "partly guessed" : source;
    return element("span", {}, quantity(measured), element("small", {}, origin));
  };
  return [
    { heading: "Variant", className: "", key: (v) => v.id, cell: name },
    { heading: "Order", className: "order", key: (v) => v.loop_order, cell: (v) => v.loop_order },
    numberColumn("Width", (v) => v.vector_width, quantity),
    numberColumn("Calls", (v) => v.calls, quantity),
    numberColumn("Median", (v) => v.median_ns, duration),
    { heading: "95% interval", className: "number interval", key: (v) => v.low_ns, cell: intervalText },
    numberColumn("Speed", (v) => v.speed_up, ratio),
    numberColumn(`${level} predicted`, (v) => missesAt(v, level)?.predicted ?? null, quantity),
    { heading: `${level} measured`, className: "number", key: (v) => missesAt(v, level)?.measured ?? null, cell: measured },
    { heading: "Schedule", className: "wraps", key: (v) => v.schedule, cell: (v) => element("code", {}, ...breakable(v.schedule)) },
  ];
}

/**
 * Says why a variant that looks faster than the winner is not in use.
 * @param {View} view @returns {Content[]}
 */
function significanceNote({ report, shape }) {
  const winner = variantOf(shape, shape.winner);
  /** @param {Variant} variant */
  const looksFaster = ({ median_ns, speed_up }) =>
    (median_ns ?? Infinity) < (winner.median_ns ?? 0) || (speed_up ?? 0) > (winner.speed_up ?? Infinity);
  const rivals = shape.variants.filter((each) => each.state !== "banned" && looksFaster(each));
  if (rivals.length === 0 || report.processes[0].mode === "stress") return [];
  return [
    caption(
      `${rivals.map(({ id }) => `#${id}`).join(", ")} ${rivals.length > 1 ? "look" : "looks"} faster than ` +
        `#${winner.id}, but no comparison found the difference significant. A swap needs a gain of 1% ` +
        "beyond the noise, in calls that were timed side by side.",
    ),
  ];
}

/**
 * @param {View} view @param {Order} order @param {(variant: Variant) => void} choose
 * @returns {[HTMLElement, (variant: Variant) => void]} the card, and a function that marks a variant in it
 */
function variantTable(view, order, choose) {
  const { shape } = view;
  /** @type {Map<Variant, HTMLElement>} */
  const labels = new Map();
  /** @param {Variant} variant */
  const name = (variant) => {
    const { hue, glyph } = markOf(shape, variant);
    const mark = element("span", { style: `color: var(--${hue})`, "aria-hidden": "true" }, glyph);
    const text = ` ${variantName(shape, variant)}${variant.state === "banned" ? " banned" : ""}`;
    const label = choice("variant", () => choose(variant), mark, text);
    labels.set(variant, label);
    return label;
  };
  const box = scrolling(sortableTable(variantColumns(view, name), shape.variants, order));
  /** @param {Variant} chosen */
  const mark = (chosen) => labels.forEach((label, variant) => setChosen(label, variant === chosen, box));
  return [card("variants", "Variants", box, ...significanceNote(view)), mark];
}
