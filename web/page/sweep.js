// The page of a sweep.

import { checkbox, figure, gallery, html, menu, pageData, section, table } from "./elements.js";
import { extent, nthPen, Plot, staircase } from "./plot.js";

const ROWS_PLOTTED = 60;

/** @type {(estimate: Estimate, side: number) => number} */
const bound = ({ mean, margin }, side) => mean + side * (margin ?? 0);

/** @type {(estimates: Estimate[]) => {min: number, max: number}} */
const reach = (estimates) => extent(estimates.flatMap((it) => [bound(it, -1), bound(it, 1)]));

/**
 * An axis that begins at zero if the measure is an amount, so that small differences look small.
 * @type {(measure: Measure, estimates: Estimate[]) => import("./plot.js").Axis}
 */
function axisOf(measure, estimates) {
  const { min, max } = reach(estimates);
  return { ...measure, min: measure.isAmount ? Math.min(min, 0) : min, max };
}

/**
 * Curves within a band, which is a confidence interval at each point.
 * @param {Plot} plot
 * @param {{pen: import("./plot.js").Pen, points: [number, Estimate][]}[]} curves
 * @param {(points: Point[]) => Point[]} shape
 */
function bands(plot, curves, shape) {
  /** @type {(points: [number, Estimate][], side: number) => Point[]} */
  const edge = (points, side) => shape(points.map(([x, estimate]) => [x, bound(estimate, side)]));
  for (const { pen, points } of curves)
    plot.area([...edge(points, 1), ...edge(points, -1).reverse()], pen.colour, 0.16);
  for (const { pen, points } of curves) plot.line(edge(points, 0), pen);
}

/** @param {ProblemSet} set */
function anytime(set) {
  const all = set.groups.map((it, at) => ({ pen: { ...nthPen(at), label: it.label }, points: it.curve }));
  const curves = all.filter((it) => it.points.length > 0);
  if (curves.length === 0) return null;
  const holder = html("div");
  const hidden = new Set();
  let log = false;
  const draw = () => {
    const shown = curves.filter((it) => !hidden.has(it));
    const points = shown.flatMap((it) => it.points);
    const { min, max } = extent(points.map(([ns]) => ns).filter((ns) => ns > 0));
    const x = { label: "simulated time", isTime: true, exact: true, log: log && min > 0, min: log ? min : 0, max };
    const y = { label: "best cost so far", ...reach(points.map(([, estimate]) => estimate)) };
    const plot = new Plot({ x, y, keys: shown.map((it) => it.pen), width: 760, height: 320 });
    bands(plot, shown, (it) => staircase(it, it[it.length - 1][0]));
    for (const { pen, points } of shown)
      plot.dots(
        points.slice(-1).map(([ns, it]) => [ns, it.mean]),
        pen.colour,
        3.5,
      );
    holder.replaceChildren(plot.root);
  };
  draw();
  const scale = checkbox("Logarithmic time", false, (checked) => {
    log = checked;
    draw();
  });
  const toggles = curves.map((curve) =>
    checkbox(curve.pen.label, true, (checked) => {
      hidden[checked ? "delete" : "add"](curve);
      draw();
    }),
  );
  const missing =
    curves.length < all.length
      ? ` Left out: ${all.length - curves.length} that had no feasible cost, or came after the first 24.`
      : "";
  const caption = `Means with 95% confidence bands over ${set.basis}. A curve begins when each of its runs has a feasible assignment, and ends with the longest.${missing}`;
  return section(
    "Anytime curves",
    html("div", { class: "controls" }, scale, ...toggles),
    figure("anytime", caption, holder),
  );
}

/**
 * A measure against the one number that all groups vary, with a line for each choice of the rest.
 * @param {Group[]} groups
 * @param {Measure} measure
 * @param {number} index The measure's.
 */
function trend(groups, measure, index) {
  const axis = groups[0].levels.find(({ factor, isTime }) =>
    groups.every(({ levels }) =>
      levels.some((it) => it.factor === factor && it.isTime === isTime && it.number !== null),
    ),
  );
  if (!axis) return null;
  /** @type {Map<string, [number, Estimate][]>} */
  const series = new Map();
  for (const { model, levels, estimates } of groups) {
    const others = levels.filter((it) => it.factor !== axis.factor).map((it) => `${it.factor}=${it.label}`);
    const [label, estimate] = [[model, ...others].join(" "), estimates[index]];
    const value = levels.find((it) => it.factor === axis.factor)?.number ?? 0;
    const points = series.get(label) ?? [];
    series.set(label, points);
    if (estimate) points.push([value, estimate]);
  }
  const curves = [...series]
    .map(([label, points], at) => ({ pen: { ...nthPen(at), label }, points: points.sort((a, b) => a[0] - b[0]) }))
    .filter((it) => it.points.length > 0);
  const points = curves.flatMap((it) => it.points);
  const { min, max } = extent(points.map(([value]) => value));
  const pad = (max - min) / 25;
  const whole = !axis.isTime && points.every(([value]) => Number.isInteger(value));
  const x = { label: axis.factor, isTime: axis.isTime, whole, min: min - pad, max: max + pad, exact: true };
  const plot = new Plot({
    x,
    y: axisOf(
      measure,
      points.map(([, it]) => it),
    ),
    keys: curves.map((it) => it.pen),
  });
  bands(plot, curves, (it) => it);
  for (const curve of curves)
    plot.dots(
      curve.points.map(([value, it]) => [value, it.mean]),
      curve.pen.colour,
      3.5,
    );
  return plot;
}

/**
 * A dot and its interval for each group.
 * @param {Group[]} groups
 * @param {Measure} measure
 * @param {number} index The measure's.
 */
function intervals(groups, measure, index) {
  const all = groups.flatMap((group) => group.estimates[index] ?? []);
  const means = extent(all.map((it) => it.mean));
  const isWide = means.min > 0 && means.max > 100 * means.min;
  const x = isWide ? { ...axisOf(measure, all), min: means.min, log: true } : axisOf(measure, all);
  const y = { label: "", min: 0, max: 0, rows: groups.map((group) => group.label) };
  const plot = new Plot({ x, y, height: 26 * groups.length });
  groups.forEach(({ estimates: { [index]: estimate } }, row) => {
    if (!estimate) return;
    const pen = { colour: nthPen(row).colour, width: 1.5 };
    const ends = [bound(estimate, -1), bound(estimate, 1)];
    plot.line(
      ends.map((end) => [end, row]),
      pen,
    );
    for (const end of ends)
      plot.line(
        [
          [end, row - 0.17],
          [end, row + 0.17],
        ],
        pen,
      );
    plot.dots([[estimate.mean, row]], pen.colour);
  });
  return plot;
}

/**
 * @param {ProblemSet} set
 * @param {Measure[]} measures
 */
function results(set, measures) {
  const known = [...measures.entries()].filter(([at]) => set.groups.some((group) => group.written[at]));
  const rows = set.groups.map((group) => [group.label, group.runs, ...known.map(([at]) => group.written[at] ?? "–")]);
  const plotted = set.groups.slice(0, ROWS_PLOTTED);
  const missing = plotted.length < set.groups.length ? ` Left out: all rows after the first ${ROWS_PLOTTED}.` : "";
  const differs = (/** @type {number} */ at) => {
    const estimates = plotted.flatMap((group) => group.estimates[at] ?? []);
    const { min, max } = reach(estimates);
    return estimates.length > 1 && max - min > (measures[at].isAmount ? max / 1000 : 0);
  };
  const plots = known
    .filter(([at]) => differs(at))
    .map(([at, measure]) => {
      const plot = trend(plotted, measure, at) ?? intervals(plotted, measure, at);
      return figure(measure.label, `Means over the runs, with 95% confidence intervals.${missing}`, plot.root);
    });
  const basis = `${set.name && `${set.name}: `}means and 95% confidence intervals over ${set.basis}.`;
  return html(
    "div",
    {},
    section("Means", html("p", {}, basis), table(["", "runs", ...known.map(([, it]) => it.label)], rows, 1)),
    anytime(set),
    plots.length > 0 && section("Comparisons", gallery(...plots)),
  );
}

const sweep = /** @type {SweepData} */ (pageData());
const chosen = html("div", {}, results(sweep.sets[0], sweep.measures));
const choose = (/** @type {number} */ set) => chosen.replaceChildren(results(sweep.sets[set], sweep.measures));
const names = sweep.sets.map((set) => set.name || "none");

document.title = `${sweep.title}: dcopc sweep`;
document.body.append(
  html(
    "main",
    {},
    html("h1", {}, `Sweep of ${sweep.title}`),
    html("p", {}, sweep.headline),
    sweep.troubles.length > 0 && html("pre", { class: "failure" }, sweep.troubles.join("\n")),
    names.length > 1 && html("div", { class: "controls" }, menu("Problem", names, 0, choose)),
    chosen,
  ),
);
