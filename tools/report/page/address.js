// The address names what is shown, so that it can be bookmarked, and Back and Forward work.

/**
 * Whatever the address leaves out or gets wrong has its default: the shape that took longest, its
 * winner, and the first level. The level is kept even if this shape lacks it.
 * @param {TraceReport} report @returns {Chosen | null}
 */
function readAddress(report) {
  const named = new URLSearchParams(location.hash.slice(1));
  /** @param {string} name @param {number} id */
  const allows = (name, id) => !named.has(name) || named.get(name) === `${id}`;
  const shape =
    report.shapes.find((each) => allows("loop", each.region) && allows("shape", each.id)) ?? report.shapes[0];
  if (!shape) return null;
  const variant = shape.variants.find(({ id }) => named.get("variant") === `${id}`);
  return { shape, variant: variant ?? variantOf(shape, shape.winner), level: named.get("level") };
}

/** @param {Chosen} selection */
function writeAddress({ shape, variant, level }) {
  const named = new URLSearchParams({ loop: `${shape.region}`, shape: `${shape.id}`, variant: `${variant.id}` });
  if (level !== null) named.set("level", level);
  if (location.hash !== `#${named}`) history.pushState(null, "", `#${named}`);
}
