// A plot for each measure in which a sweep's groups differ.

import { figure } from "./elements.js";
import { counted, number } from "./format.js";
import { penOf } from "./pens.js";
import { extent, Plot } from "./plot.js";

const ROWS_PLOTTED = 60;
/** A plot that is wider takes a whole row of the gallery. */
const HALF_A_ROW = 600;

/** @typedef {{pen: import("./plot.js").Key, points: [number, Estimate][]}} Series */

/**
 * An interval's end. It stops at zero if no run lies below.
 * @type {(measure: Measure, estimate: Estimate, side: number) => number}
 */
const bound = ({ isSigned }, { mean, margin }, side) => Math.max(mean + side * (margin ?? 0), isSigned ? -Infinity : 0);

/**
 * An axis that begins at zero if the measure is an amount, so that small differences look small.
 * @type {(measure: Measure, estimates: Estimate[]) => import("./plot.js").Axis}
 */
export function axisOf(measure, estimates) {
  const { min, max } = extent(estimates.flatMap((it) => [bound(measure, it, -1), bound(measure, it, 1)]));
  return { ...measure, min: measure.isAmount ? Math.min(min, 0) : min, max };
}

/**
 * Curves within a band, which is a confidence interval at each point.
 * @param {Plot} plot
 * @param {Measure} measure
 * @param {Series[]} curves
 * @param {(points: Point[]) => Point[]} shape
 */
export function bands(plot, measure, curves, shape) {
  /** @type {(points: [number, Estimate][], side: number) => Point[]} */
  const edge = (points, side) => shape(points.map(([x, estimate]) => [x, bound(measure, estimate, side)]));
  for (const { pen, points } of curves)
    plot.area([...edge(points, 1), ...edge(points, -1).reverse()], pen.colour, 0.16);
  for (const { pen, points } of curves) plot.line(edge(points, 0), pen);
}

/**
 * `30 runs`, or `27 to 30 runs`.
 * @param {number[]} counts
 */
function restingOn(counts) {
  const { min, max } = extent(counts);
  return `${min < max ? `${number(min)} to ` : ""}${counted(max, "run")}`;
}

/**
 * The one number that all groups vary, and the groups by each choice of the rest.
 * @param {Group[]} groups
 */
function trends(groups) {
  const axis = groups[0].levels.find(({ factor, isTime }) =>
    groups.every(({ levels }) =>
      levels.some((it) => it.factor === factor && it.isTime === isTime && it.number !== null),
    ),
  );
  if (!axis) return null;
  /** @type {Map<string, [number, Group][]>} */
  const lines = new Map();
  for (const group of groups) {
    const others = group.levels.filter((it) => it.factor !== axis.factor).map((it) => `${it.factor}=${it.label}`);
    const label = [group.model, ...others].join(" ");
    const value = group.levels.find((it) => it.factor === axis.factor)?.number ?? 0;
    lines.set(label, [...(lines.get(label) ?? []), [value, group]]);
  }
  return { axis, lines };
}

/**
 * The labels that a set's comparisons need pens for.
 * @param {ProblemSet} set
 */
export function comparedLabels(set) {
  const plotted = set.groups.slice(0, ROWS_PLOTTED);
  return [...(trends(plotted)?.lines.keys() ?? plotted.map((group) => group.label))];
}

/**
 * @param {NonNullable<ReturnType<typeof trends>>} trend
 * @param {Measure} measure
 * @param {number} index The measure's.
 * @param {(groups: Group[]) => string} remark
 */
function trendPlot({ axis, lines }, measure, index, remark) {
  /** @type {Series[]} */
  const curves = [...lines].flatMap(([label, all]) => {
    const known = all.filter(([, group]) => group.estimates[index]).sort((a, b) => a[0] - b[0]);
    const pen = { ...penOf(label), label: label + remark(known.map(([, group]) => group)) };
    /** @type {[number, Estimate][]} */
    const points = known.map(([value, group]) => [value, /** @type {Estimate} */ (group.estimates[index])]);
    return points.length > 0 ? { pen, points } : [];
  });
  const values = [...lines.values()].flat().map(([value]) => value);
  const { min, max } = extent(values);
  const pad = (max - min) / 25;
  const whole = !axis.isTime && values.every(Number.isInteger);
  const from = Math.max(min - pad, min < 0 ? -Infinity : 0);
  const x = { label: axis.factor, isTime: axis.isTime, whole, min: from, max: max + pad, exact: true };
  const estimates = curves.flatMap((it) => it.points.map(([, estimate]) => estimate));
  const plot = new Plot({ x, y: axisOf(measure, estimates), keys: curves.map((it) => it.pen) });
  bands(plot, measure, curves, (it) => it);
  for (const { pen, points } of curves)
    plot.mark(
      points.map(([value, it]) => [value, it.mean]),
      pen,
    );
  return plot;
}

/**
 * A marker and its interval for each group.
 * @param {Group[]} groups
 * @param {Measure} measure
 * @param {number} index The measure's.
 * @param {(groups: Group[]) => string} remark
 */
function intervalPlot(groups, measure, index, remark) {
  const all = groups.flatMap((group) => group.estimates[index] ?? []);
  const means = extent(all.map((it) => it.mean));
  const isWide = means.min > 0 && means.max > 100 * means.min;
  const x = isWide ? { ...axisOf(measure, all), min: means.min, log: true } : axisOf(measure, all);
  const y = { label: "", min: 0, max: 0, rows: groups.map((group) => group.label + remark([group])) };
  const plot = new Plot({ x, y, height: 26 * groups.length });
  groups.forEach(({ label, estimates: { [index]: estimate } }, row) => {
    if (!estimate) return;
    const [from, to] = [-1, 1].map((side) => bound(measure, estimate, side));
    /** @type {(end: number) => Point[]} */
    const cap = (end) => [-0.17, 0.17, 0].map((rise) => [end, row + rise]);
    plot.line([...cap(from), ...cap(to).reverse()], { colour: penOf(label).colour, width: 1.5 });
    plot.mark([[estimate.mean, row]], penOf(label));
  });
  return plot;
}

/** @param {ProblemSet} set */
export function comparisons({ groups, measures }) {
  const plotted = groups.slice(0, ROWS_PLOTTED);
  const missing = plotted.length < groups.length ? ` Left out: all rows after the first ${ROWS_PLOTTED}.` : "";
  const trend = trends(plotted);
  return measures.flatMap((measure, at) => {
    const estimates = plotted.flatMap((group) => group.estimates[at] ?? []);
    const { min, max } = axisOf({ ...measure, isAmount: false }, estimates);
    if (estimates.length < 2 || max - min <= (measure.isAmount ? max / 1000 : 0)) return [];
    const remark = (/** @type {Group[]} */ some) =>
      ` (${restingOn(some.map((it) => it.counts[at]))}${some.some((it) => it.isCutShort) ? ", cut short" : ""})`;
    const plot = trend ? trendPlot(trend, measure, at, remark) : intervalPlot(plotted, measure, at, remark);
    const shown = figure(measure.label, `Means with 95% confidence intervals.${missing}`, plot.root);
    if (plot.right > HALF_A_ROW) shown.style.gridColumn = "1 / -1";
    return shown;
  });
}
