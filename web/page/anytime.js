// A sweep's anytime curves, and their controls.

import { axisOf, bands } from "./comparisons.js";
import { button, checkbox, figure, html, section } from "./elements.js";
import { counted } from "./format.js";
import { penOf } from "./pens.js";
import { extent, Plot, staircase } from "./plot.js";

const MARKERS_A_CURVE = 6;
/** The narrowest view, as a share of the whole time axis. */
const CLOSEST = 2 ** -20;

/**
 * What the reader has chosen. The view is from `start` to `start + span`, in shares of the axis.
 * @typedef {{set: number, hidden: string[], log: boolean, start: number, span: number}} Choices
 */

/**
 * The part of a staircase between two times.
 * @param {[number, Estimate][]} points
 * @param {number} from
 * @param {number} to
 * @returns {[number, Estimate][]}
 */
function between(points, from, to) {
  const [first, last] = [Math.max(from, points[0][0]), Math.min(to, points[points.length - 1][0])];
  if (first > last) return [];
  const inner = points.filter(([ns]) => first < ns && ns < last);
  return [[first, heldAt(points, first)], ...inner, [last, heldAt(points, last)]];
}

/** @type {(points: [number, Estimate][], time: number) => Estimate} */
const heldAt = (points, time) => points.reduce((held, point) => (point[0] <= time ? point : held))[1];

/**
 * @param {Group[]} groups
 * @param {Measure} measure
 * @param {Choices} choices
 */
function anytimePlot(groups, measure, { hidden, log, start, span }) {
  // Hiding a curve moves none of the others in time.
  const { min, max } = extent(groups.flatMap((it) => it.curve.map(([ns]) => ns)).filter((ns) => ns > 0));
  const isLog = log && min > 0;
  const timeAt = (/** @type {number} */ share) => (isLog ? min * (max / min) ** share : max * share);
  const [from, to] = [timeAt(start), start + span < 1 ? timeAt(start + span) : max];
  const curves = groups
    .filter((it) => !hidden.includes(it.label))
    .map(({ label, curve, curveRuns }) => ({
      pen: { ...penOf(label), label: `${label} (${counted(curveRuns, "run")})` },
      points: between(curve, from, to),
    }));
  const inView = curves.filter((it) => it.points.length > 0);
  const estimates = inView.flatMap((it) => it.points.map(([, estimate]) => estimate));
  const x = { label: "simulated time", isTime: true, exact: true, log: isLog, min: from, max: to };
  const isSigned = measure.isSigned || estimates.some((it) => it.mean < 0);
  const best = { ...measure, label: `${measure.label} so far`, isSigned };
  const plot = new Plot({ x, y: axisOf(best, estimates), keys: curves.map((it) => it.pen), width: 760, height: 320 });
  bands(plot, best, inView, (it) => staircase(it, it[it.length - 1][0]));
  inView.forEach(({ pen, points }, index) => {
    // Each curve has its markers at times of its own, so that curves which coincide both show.
    const share = (/** @type {number} */ at) => (at + (index + 0.5) / inView.length) / MARKERS_A_CURVE;
    const times = Array.from({ length: MARKERS_A_CURVE }, (_, at) => timeAt(start + span * share(at)));
    const [first, last] = [points[0][0], points[points.length - 1][0]];
    const marked = [...times.filter((ns) => first < ns && ns < last), ...(last < to || first === last ? [last] : [])];
    plot.mark(
      marked.map((ns) => [ns, heldAt(points, ns).mean]),
      pen,
    );
  });
  return plot.root;
}

/**
 * @param {ProblemSet} set
 * @param {Choices} choices
 * @param {(change: Partial<Choices>) => void} choose Changes `choices`.
 */
export function anytime(set, choices, choose) {
  const groups = set.groups.filter((it) => it.curve.length > 0);
  if (groups.length === 0) return null;
  const holder = html("div", { tabindex: 0, role: "group", "aria-label": "Anytime curves" });
  const draw = (/** @type {Partial<Choices>} */ change) => {
    choose(change);
    holder.replaceChildren(anytimePlot(groups, set.measures[1], choices));
  };
  /** @type {(factor: number, shift?: number) => void} */
  const look = (factor, shift = 0) => {
    const span = Math.max(CLOSEST, Math.min(1, choices.span * factor));
    const start = choices.start + (choices.span - span) / 2 + shift * span;
    draw({ span, start: Math.max(0, Math.min(1 - span, start)) });
  };
  /** @type {Record<string, (() => void) | undefined>} */
  const keys = {
    ArrowLeft: () => look(1, -0.2),
    ArrowRight: () => look(1, 0.2),
    Home: () => draw({ start: 0 }),
    End: () => draw({ start: 1 - choices.span }),
    "+": () => look(0.5),
    "=": () => look(0.5),
    "-": () => look(2),
  };
  draw({});

  const toggle = (/** @type {Group} */ { label }) =>
    checkbox(label, !choices.hidden.includes(label), (checked) =>
      draw({ hidden: checked ? choices.hidden.filter((it) => it !== label) : [...choices.hidden, label] }),
    );
  const left = set.groups.length - groups.length;
  const missing = left > 0 ? ` Left out: ${left} that had no feasible cost to count, or came after the first 24.` : "";
  const caption = `Means with 95% confidence bands over ${set.basis}. A curve begins when each of its runs has a feasible assignment, and ends with the longest.${missing} The keys + and − zoom, and the arrows pan.`;
  const whole = section(
    "Anytime curves",
    html(
      "div",
      { class: "controls" },
      button("Zoom in", () => look(0.5)),
      button("Zoom out", () => look(2)),
      button("Fit", () => look(Infinity)),
      checkbox("Logarithmic time", choices.log, (log) => draw({ log, start: 0, span: 1 })),
    ),
    html("div", { class: "controls" }, ...groups.map(toggle)),
    figure("anytime", caption, holder),
  );
  whole.addEventListener("keydown", (event) => {
    // With a modifier, these keys are the browser's own zoom and Back.
    const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : keys[event.key];
    if (action) event.preventDefault();
    action?.();
  });
  return whole;
}
