// Draws one view of a sequence diagram. Marks of one look share a path, so thousands draw at once.

import { svg } from "./elements.js";
import { caption, clipped, GREY, INK, nthPen, Plot, polyline, stroke, textWidth } from "./plot.js";

/** @typedef {import("./scene.js").Mark & {x0: number, x1: number}} Placed */
/** @typedef {{mark: Placed, pixels: Point[]}} Drawn */

const WIDTH = 1060;
const MOST_LABELS = 48;
const ALARM = "#c00000";
const SELECTION = "#7fd0ff";

/** @satisfies {Record<string, import("./plot.js").Key>} */
const LOOKS = {
  critical: { label: "critical path", colour: "#ffeca3", width: 8 },
  wait: { label: "blocked", colour: "#b9b9b9", width: 4 },
  sleep: { label: "asleep", colour: "#555555", dash: "2 2", width: 4 },
  join: { label: "join", colour: "#555555", dash: "5 3", width: 1.25 },
  cancelled: { label: "cancelled timer", colour: GREY, dash: "1.5 2.5", width: 1.25 },
  step: { label: "step", colour: INK, width: 10 },
  error: { label: "error", colour: ALARM, width: 2.5 },
};

/** @type {(at: Point, size: number) => string} */
const cross = ([x, y], size) =>
  `M${(x - size).toFixed(1)} ${(y - size).toFixed(1)}l${2 * size} ${2 * size}m0 ${-2 * size}l${-2 * size} ${2 * size}`;

/**
 * @param {Point[]} pixels
 * @param {number} size
 */
function arrowhead(pixels, size) {
  const [[x0, y0], [x, y]] = pixels.slice(-2);
  const angle = Math.atan2(y - y0, x - x0);
  /** @type {(turn: number) => Point} */
  const barb = (turn) => [x - size * Math.cos(angle + turn), y - size * Math.sin(angle + turn)];
  return `${polyline([barb(0.36), [x, y], barb(-0.36)])}Z`;
}

/**
 * The line that a mark follows.
 * @param {Placed} mark
 * @param {Point} from
 * @param {Point} to
 * @param {number} row A row's height.
 * @returns {Point[]}
 */
function course(mark, [x0, y0], [x1, y1], row) {
  if (mark.kind === "lost")
    return [
      [x0, y0],
      [x0 + 22, y0 + Math.sign(y1 - y0) * row * 0.55],
    ];
  if (mark.kind === "step")
    return [
      [x0 - 1, y0],
      [x1 + 1, y0],
    ];
  if (!mark.sent || y0 !== y1)
    return [
      [x0, y0],
      [x1, y1],
    ];
  // A message to self is an arch over the lifeline.
  const rise = Math.min(row * 0.45, 22);
  // A cancelled one ends at its top, and never comes down.
  const reach = mark.kind === "cancelled" ? 0.5 : 1;
  return [0, 0.04, 0.15, 0.3, 0.5, 0.7, 0.85, 0.96, 1].map((t) => [
    x0 + t * (x1 - x0),
    y0 - 4 * rise * t * reach * (1 - t * reach),
  ]);
}

/**
 * @param {Placed[]} marks Those to draw, all between the agents in `rows`.
 * @param {import("./filter.js").Lifeline[]} rows
 * @param {import("./plot.js").Axis} x
 * @param {object} options
 * @param {string[]} options.types The names of the message types.
 * @param {boolean} options.showsPath Whether to mark the critical path.
 * @param {Placed | null} options.selected
 * @returns {{plot: Plot, drawn: Drawn[]}}
 */
export function diagram(marks, rows, x, { types, showsPath, selected }) {
  const row = Math.max(5, Math.min(80, 480 / Math.max(rows.length, 1)));
  const names = rows.map(({ name, variable }) => (variable === undefined ? name : `${name} "${variable}"`));
  const y = { label: "", min: 0, max: rows.length, rows: names };
  const plot = new Plot({ x, y, keys: legend(marks, types, showsPath), width: WIDTH, height: row * rows.length });
  const heights = new Map(rows.map(({ name }, index) => [name, plot.y(index)]));
  const height = (/** @type {string} */ agent) => heights.get(agent) ?? 0;
  const drawn = marks.map((mark) => {
    // A browser gives up on the dashes of a line that reaches far beyond the view.
    const isLevel = !mark.sent && mark.agent === mark.target;
    const [x0, x1] = [mark.x0, mark.x1].map((at) => (isLevel ? Math.max(0, Math.min(plot.x(at), WIDTH)) : plot.x(at)));
    return { mark, pixels: course(mark, [x0, height(mark.agent)], [x1, height(mark.target)], row) };
  });

  const stops = new Map(marks.filter((it) => it.kind === "stop").map((it) => [it.agent, plot.x(it.x0)]));
  const lifelines = rows.map(({ name }) =>
    polyline([
      [plot.left, height(name)],
      [Math.max(plot.left, stops.get(name) ?? plot.right), height(name)],
    ]),
  );
  const gone = [...stops].filter(([, at]) => at < plot.left - 5 && row >= 12);
  const notes = gone.map(([agent]) => caption(plot.left, height(agent) + 4, "stopped earlier", "start"));
  const area = { x: plot.left - 5, y: plot.top, width: plot.right - plot.left + 15, height: plot.bottom - plot.top };
  const layers = svg(
    "g",
    { "clip-path": "url(#diagram-area)" },
    stroke({ colour: GREY, width: 0.6 }, lifelines.join("")),
  );
  const picked = drawn.find((it) => it.mark === selected);
  if (picked) {
    const halo = stroke({ colour: SELECTION, width: picked.mark.sent ? 7 : 18 }, polyline(picked.pixels));
    layers.append(svg("g", { class: "selection", "stroke-linecap": "round" }, halo));
  }
  layers.append(svg("g", { fill: GREY, "font-size": 11.5 }, ...notes));
  paint(layers, drawn, Math.min(1, row / 20), showsPath);
  layers.append(...labels(drawn, plot));
  plot.root.append(svg("clipPath", { id: "diagram-area" }, svg("rect", area)), layers);
  return { plot, drawn };
}

/**
 * @param {Placed[]} marks
 * @param {string[]} types
 * @param {boolean} showsPath
 */
function legend(marks, types, showsPath) {
  /** @type {Set<string>} */
  const kinds = new Set(marks.map((mark) => mark.kind));
  if (showsPath && marks.some((mark) => mark.critical)) kinds.add("critical");
  const sent = new Set(marks.map((mark) => mark.kind !== "cancelled" && mark.type));
  const arrows = types.flatMap((label, type) => (sent.has(type) ? [{ label, ...nthPen(type) }] : []));
  return [...arrows, ...Object.entries(LOOKS).flatMap(([kind, key]) => (kinds.has(kind) ? [key] : []))];
}

/**
 * @param {SVGElement} layers
 * @param {Drawn[]} drawn
 * @param {number} scale Below 1 when the rows are crowded.
 * @param {boolean} showsPath
 */
function paint(layers, drawn, scale, showsPath) {
  /** @type {(kind: string) => Drawn[]} */
  const all = (kind) => drawn.filter((it) => it.mark.kind === kind);
  /** @type {(some: Drawn[], shape: (pixels: Point[]) => string) => string} */
  const path = (some, shape) => some.map((it) => shape(it.pixels)).join("");
  /** @type {(look: import("./plot.js").Key, some: Drawn[]) => void} */
  const trace = (look, some) =>
    layers.append(stroke({ ...look, width: (look.width ?? 1) * scale }, path(some, polyline)));

  if (showsPath)
    trace(
      LOOKS.critical,
      drawn.filter((it) => it.mark.critical),
    );
  for (const kind of /** @type {const} */ (["wait", "sleep", "join"])) trace(LOOKS[kind], all(kind));
  layers.append(svg("path", { d: path(all("join"), (it) => arrowhead(it, 8)), fill: LOOKS.join.colour }));

  const bar = (/** @type {Point[]} */ pixels) => `${polyline(pixels.slice(-1))}m0 -4v8`;
  layers.append(
    stroke(LOOKS.cancelled, path(all("cancelled"), polyline)),
    stroke({ colour: GREY, width: 1.5 }, path(all("cancelled"), bar)),
  );

  const messages = drawn.filter((it) => it.mark.sent && it.mark.kind !== "cancelled");
  const width = Math.max(0.15, Math.min(1.4, 18 / Math.sqrt(messages.length)));
  for (const type of new Set(messages.map((it) => it.mark.sent?.type ?? 0))) {
    const [{ colour, dash }, own] = [nthPen(type), messages.filter((it) => it.mark.sent?.type === type)];
    const [arrived, lost] = ["message", "lost"].map((kind) => own.filter((it) => it.mark.kind === kind));
    layers.append(
      stroke({ colour, dash, width }, path(own, polyline)),
      svg("path", { d: path(arrived, (it) => arrowhead(it, 2 + 5 * width)), fill: colour }),
      stroke(
        { colour: ALARM, width: 0.3 + width },
        path(lost, (it) => cross(it[1], 4)),
      ),
    );
  }
  trace(LOOKS.step, all("step"));
  const stop = (/** @type {Point[]} */ [[x, y]]) => `M${(x + 3).toFixed(1)} ${y - 8 * scale}v${16 * scale}`;
  layers.append(stroke({ colour: INK, width: 1.5 }, path(all("stop"), stop)));
  layers.append(
    stroke(
      LOOKS.error,
      path(all("error"), (it) => cross(it[0], 7)),
    ),
  );
}

/**
 * The messages' texts if all have room, or else their names if those do.
 * @param {Drawn[]} drawn
 * @param {Plot} plot
 */
function labels(drawn, plot) {
  const messages = drawn.filter((it) => it.mark.sent);
  if (messages.length > MOST_LABELS) return [];
  /** @type {(shorten: (text: string) => string) => {x: number, y: number, half: number, text: string}[]} */
  const place = (shorten) =>
    messages.flatMap(({ mark, pixels }) => {
      const [[x0, y0], [x1, y1]] = pixels.length > 2 ? [pixels[4], pixels[4]] : pixels;
      // A loss has no label, but its cross needs room.
      if (mark.kind === "lost") return { x: x1, y: y1, half: 4, text: "" };
      const text = shorten(mark.sent?.text ?? "");
      const [x, y, half] = [(x0 + x1) / 2, (y0 + y1) / 2, textWidth(text) * 0.44 + 3];
      return x - half > plot.left - 8 && x + half < plot.right + 7 ? { x, y, half, text } : [];
    });
  const isBrief = messages.every((it) => (it.mark.sent?.text.length ?? 0) <= 26);
  const choices = [...(isBrief ? [place((text) => text)] : []), place((text) => clipped(text.split("(")[0], 26))];
  const placed = choices.find((all) =>
    all.every((a, at) =>
      all.slice(0, at).every((b) => Math.abs(a.x - b.x) >= a.half + b.half || Math.abs(a.y - b.y) >= 14),
    ),
  );
  return (placed ?? []).flatMap(({ x, y, half, text }) => {
    const backing = { x: x - half, y: y - 7, width: 2 * half, height: 14, fill: "white", "fill-opacity": 0.85 };
    return text ? [svg("rect", backing), svg("g", { "font-size": 11.5 }, caption(x, y + 4, text))] : [];
  });
}

/**
 * The mark under the pointer. A step wins over the lines that end at it.
 * @param {Drawn[]} drawn
 * @param {Point} pointer
 */
export function markAt(drawn, [x, y]) {
  let [nearest, least] = [/** @type {Placed | null} */ (null), 6];
  for (const { mark, pixels } of drawn) {
    for (let at = 1; at < pixels.length; at++) {
      const [[x0, y0], [x1, y1]] = [pixels[at - 1], pixels[at]];
      const [dx, dy] = [x1 - x0, y1 - y0];
      const along = Math.max(0, Math.min(1, ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1)));
      const distance = Math.hypot(x - x0 - along * dx, y - y0 - along * dy) - (mark.kind === "step" ? 3 : 0);
      if (distance < least) [nearest, least] = [mark, distance];
    }
  }
  return nearest;
}
