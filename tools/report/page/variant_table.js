/** @param {string} heading @param {(variant: Variant) => number | null} key @param {(value: number | null) => string} format @returns {Column} */
function numberColumn(heading, key, format) {
  return { heading, className: "number", key, cell: (variant) => format(key(variant)) };
}

/** @param {string} heading @param {(variant: Variant) => string} key @returns {Column} */
const textColumn = (heading, key) => ({ heading, className: "", key, cell: key });

/** @param {View} view @param {(variant: Variant) => void} choose @returns {Column[]} */
function variantColumns(view, choose) {
  const { shape, level } = view;
  /** @param {Variant} variant */
  const name = (variant) => {
    const { hue, glyph } = markOf(shape, variant);
    const mark = element("span", { style: `color: var(--${hue})`, "aria-hidden": "true" }, glyph);
    const text = ` ${variantName(shape, variant)}${variant.state === "banned" ? " banned" : ""}`;
    return choice("variant", variant === view.variant, () => choose(variant), mark, text);
  };
  /** @param {Variant} variant */
  const interval = ({ low_ns, high_ns }) =>
    low_ns === null ? "–" : `${duration(low_ns)} to ${duration(high_ns)}`;
  return [
    { heading: "Variant", className: "", key: (v) => v.id, cell: name },
    textColumn("Order", (v) => v.loop_order),
    numberColumn("Width", (v) => v.vector_width, quantity),
    numberColumn("Calls", (v) => v.calls, quantity),
    numberColumn("Median", (v) => v.median_ns, duration),
    { heading: "95% interval", className: "number", key: (v) => v.low_ns, cell: interval },
    numberColumn("Speed", (v) => v.speed_up, ratio),
    numberColumn(`${level} predicted`, (v) => missesAt(v, level)?.predicted ?? null, quantity),
    numberColumn("Measured", (v) => missesAt(v, level)?.measured ?? null, quantity),
    textColumn("Source", (v) => missesAt(v, level)?.source ?? "unavailable"),
    { heading: "Schedule", className: "wraps", key: (v) => v.schedule, cell: (v) => element("code", {}, v.schedule) },
  ];
}

/**
 * Variants without a figure come last, in either direction.
 * @param {View} view @param {(variant: Variant) => void} choose
 */
function variantTable(view, choose) {
  const columns = variantColumns(view, choose);
  const { variants } = view.shape;
  const made = table(
    columns.map(({ className }) => ["", className]),
    variants.map((variant) => columns.map(({ cell }) => cell(variant))),
  );
  const body = made.tBodies[0];
  const rows = variants.map((variant, index) => ({ variant, row: body.rows[index] }));
  const headings = [...made.querySelectorAll("th")];

  /** @param {number} index */
  const sortBy = (index) => {
    const sign = headings[index].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[index].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    rows.sort((first, second) => {
      const [a, b] = [columns[index].key(first.variant), columns[index].key(second.variant)];
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      return sign * (Number(a > b) - Number(a < b));
    });
    body.append(...rows.map(({ row }) => row));
  };
  headings.forEach((heading, index) => {
    const button = element("button", { type: "button" }, columns[index].heading);
    button.addEventListener("click", () => sortBy(index));
    heading.append(button);
  });
  sortBy(0);
  return scrolling(made);
}
