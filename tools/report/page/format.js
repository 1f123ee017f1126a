"use strict";

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number | null | undefined} value @param {string[]} units @returns {string} */
function scaled(value, units) {
  if (value === null || value === undefined) return "–";
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= 1000;
  return threeDigits.format(value) + units[unit];
}

/** @param {number | null} ns */
const duration = (ns) => scaled(ns, [" ns", " µs", " ms", " s"]);
/** @param {number | null | undefined} count */
const quantity = (count) => scaled(count, ["", "k", "M", "G", "T"]);
/** @param {number | null} factor */
const ratio = (factor) => scaled(factor, ["×"]);
/** @param {number} part @param {number} whole */
const percent = (part, whole) => (whole > 0 ? ((100 * part) / whole).toFixed(1) : "0") + "%";
/** @param {number} line */
const atLine = (line) => (line > 0 ? `Line ${line}: ` : "");

/** @param {Shape} shape @param {number} id @returns {Variant} */
function variantOf(shape, id) {
  return shape.variants.find((variant) => variant.id === id) ?? shape.variants[0];
}

/** @param {Shape} shape @param {Variant} variant */
function variantName(shape, variant) {
  const role = variant.id === 0 ? " original" : variant.id === shape.winner ? " winner" : "";
  return `#${variant.id}${role}`;
}

/** @param {Variant} variant @param {string} level */
const missesAt = (variant, level) => variant.misses.find((misses) => misses.level === level);

/** @param {Shape} shape */
function levelsOf(shape) {
  return [...new Set(shape.variants.flatMap((variant) => variant.misses.map((m) => m.level)))];
}

/** The parts of a run, in the order in which they are shown. */
const coverageWords = {
  won: "sped up",
  no_gain: "tried without gain",
  not_tried: "not yet tried",
  refused: "refused",
  no_region: "in loops that cannot be tuned",
  outside_loops: "outside any loop",
  elsewhere: "elsewhere",
};

/** @param {number | null} ns */
const saving = (ns) => (ns === 0 ? "none" : ns !== null && ns < 0 ? `${duration(-ns)} lost` : duration(ns));

/** @param {Time} time */
const timeOf = ({ time_ns, estimated }) => (estimated ? "~" : "") + duration(time_ns);

/** @param {Outcome} outcome */
function outcomeOf({ outcome, winner, speed_up }) {
  if (outcome !== "won") return coverageWords[outcome];
  return speed_up === null ? `#${winner} in use` : `${ratio(speed_up)} the original's speed`;
}
