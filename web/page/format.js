// Figures as people read them.

/** @type {[string, number][]} */
const UNITS = [
  ["s", 1e9],
  ["ms", 1e6],
  ["µs", 1e3],
  ["ns", 1],
];

/**
 * The largest unit that a time reaches, and its length in ns.
 * @param {number} ns
 */
export function timeUnit(ns) {
  return UNITS.find(([, size]) => Math.abs(ns) >= size) ?? UNITS[ns === 0 ? 0 : 3];
}

/** @param {number} value */
export function number(value, digits = 4) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e15)) return value.toExponential(2);
  const whole = size >= 10 ** (digits - 1);
  const options = whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en-US", options);
}

/** @param {number} ns */
export function time(ns, digits = 4) {
  const [unit, size] = timeUnit(ns);
  return `${number(ns / size, digits)} ${unit}`;
}

/**
 * A simulated time, to no more digits than the run's clock bears.
 * @param {{isMeasured: boolean}} run
 * @param {number} ns
 */
export function clockTime({ isMeasured }, ns, digits = 4) {
  return time(isMeasured ? Number(ns.toPrecision(3)) : ns, digits);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} share */
export function percent(share) {
  return `${(100 * share).toFixed(1)}%`;
}
