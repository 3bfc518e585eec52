// Axes, legends and marks. All styling is in attributes, so that a saved SVG stands alone.

import { svg } from "./elements.js";
import { number, timeUnit } from "./format.js";

/** The first six are Okabe and Ito's, which stay apart for colour-blind readers. */
export const COLOURS = [
  "#0072b2",
  "#d55e00",
  "#009e73",
  "#cc79a7",
  "#e69f00",
  "#56b4e9",
  "#555555",
  "#7b3fbf",
  "#8c564b",
  "#8fa000",
];
export const INK = "#1a1a1a";
export const GREY = "#8a8a8a";
const FONT = "Helvetica, Arial, sans-serif";
const FONT_SIZE = 13;
const LINE = 19;
/** A plot grows to fit a label of up to so many characters. */
const LONGEST_LABEL = 160;
/** The least width of the area inside the axes. */
const NARROWEST = 280;
const DASHES = ["none", "7 3", "2 3", "9 3 2 3"];

/**
 * @typedef {object} Axis
 * @property {string} label
 * @property {number} min
 * @property {number} max
 * @property {boolean} [isTime]
 * @property {boolean} [log]
 * @property {boolean} [whole] Ticks fall only on whole numbers.
 * @property {boolean} [exact] The range is not widened to round numbers.
 * @property {string[]} [rows] Names in place of numbers, from the top down.
 */

/**
 * @typedef {object} Pen
 * @property {string} colour
 * @property {string} [dash]
 * @property {number} [width]
 * @property {boolean} [block]
 * @property {string} [marker] An outline, as a path that begins at its centre.
 */
/** @typedef {Pen & {label: string}} Key */

/**
 * @param {number} index
 * @returns {Pen}
 */
export function nthPen(index) {
  const dash = DASHES[Math.floor(index / COLOURS.length) % DASHES.length];
  return { colour: COLOURS[index % COLOURS.length], dash };
}

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = `${FONT_SIZE}px ${FONT}`;

/** @param {string} text */
export function textWidth(text) {
  return ruler.measureText(text).width;
}

/**
 * The room that texts need, also in the somewhat wider font that a saved plot may be shown in.
 * @param {string[]} texts
 */
function roomFor(...texts) {
  return 1.08 * extent(texts.map(textWidth)).max;
}

/**
 * @param {string} text
 * @param {number} characters
 */
export function clipped(text, characters) {
  const all = [...text];
  return all.length > characters ? `${all.slice(0, characters - 1).join("")}…` : text;
}

/** @param {number[]} values */
export function extent(values) {
  const min = values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
  return { min, max: values.reduce((a, b) => Math.max(a, b), min) };
}

/**
 * The least of 1, 2, 5, 10, 20… that is at least `rough`.
 * @param {number} rough
 */
export function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((multiple) => multiple * power >= rough) ?? 10);
}

/** @typedef {{label: string, share: (value: number) => number, ticks: [number, string][]}} Scale */

/**
 * @param {Axis} axis
 * @param {number} room About how many ticks fit.
 * @returns {Scale}
 */
function scale(axis, room) {
  const { rows } = axis;
  if (rows) {
    const stride = Math.ceil(rows.length / room);
    /** @type {[number, string][]} */
    const named = rows.map((name, row) => [row, clipped(name, LONGEST_LABEL)]);
    const share = (/** @type {number} */ row) => 1 - (row + 0.5) / rows.length;
    return { label: axis.label, share, ticks: named.filter(([row]) => row % stride === 0) };
  }
  const [unit, size] = axis.isTime ? timeUnit(Math.max(-axis.min, axis.max)) : ["", 1];
  const label = unit ? `${axis.label} (${unit})` : axis.label;
  const rule = axis.log ? logarithmic : linear;
  const { share, ticks } = rule({ ...axis, min: axis.min / size, max: axis.max / size }, room);
  return { label, share: (it) => share(it / size), ticks: ticks.map(([at, text]) => [at * size, text]) };
}

/** @type {(axis: Axis, room: number) => Omit<Scale, "label">} */
function linear({ min, max, whole, exact }, room) {
  if (max - min <= 1e-13 * Math.abs(max)) {
    const pad = Math.abs(max) / 10 || 1;
    [min, max] = [min === 0 ? 0 : min - pad, max + pad];
  }
  const step = Math.max(roundStep((max - min) / room), whole ? 1 : 0);
  if (!exact) [min, max] = [Math.floor(min / step + 1e-9) * step, Math.ceil(max / step - 1e-9) * step];
  const first = Math.ceil(min / step - 1e-9);
  const values = Array.from({ length: Math.floor(max / step + 1e-9) - first + 1 }, (_, at) => (first + at) * step);
  const digits = Math.min(15, Math.ceil(Math.log10(Math.max(-min, max) / step)) + 2);
  return { share: (it) => (it - min) / (max - min), ticks: values.map((it) => [it, number(it + 0, digits)]) };
}

/** @type {(axis: Axis, room: number) => Omit<Scale, "label">} */
function logarithmic(axis, room) {
  const [from, to] = [Math.log10(axis.min), Math.log10(axis.max)];
  const isExact = axis.exact && to > from;
  const low = isExact ? from : Math.floor(from);
  const span = isExact ? to - from : Math.max(1, Math.ceil(to) - low);
  const share = (/** @type {number} */ value) => Math.max(0, (Math.log10(Math.max(value, 0)) - low) / span);
  const first = Math.ceil(low);
  const powers = Array.from({ length: Math.floor(low + span) - first + 1 }, (_, at) => 10 ** (first + at));
  if (powers.length < 2) return { share, ticks: linear(axis, room / 2).ticks };
  const shown = powers.filter((_, at) => at % Math.ceil(span / room) === 0);
  return { share, ticks: shown.map((value) => [value, number(value)]) };
}

/**
 * @param {Pen} pen
 * @param {string} d
 */
export function stroke({ colour, dash = "none", width = 1.75 }, d) {
  return svg("path", { d, fill: "none", stroke: colour, "stroke-width": width, "stroke-dasharray": dash });
}

/**
 * Hollow, so that one on another shows both.
 * @param {Pen} pen
 * @param {Point[]} pixels
 */
function markers({ colour, marker = "" }, pixels) {
  return stroke({ colour, width: 1.5 }, pixels.map((it) => polyline([it]) + marker).join(""));
}

/**
 * @param {number} x
 * @param {number} y
 * @param {string} words
 */
export function caption(x, y, words, anchor = "middle") {
  return svg("text", { x: x.toFixed(1), y: y.toFixed(1), "text-anchor": anchor }, words);
}

/** @param {Point[]} pixels */
export function polyline(pixels) {
  return `M${pixels.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;
}

/**
 * Each value holds until the next.
 * @param {Point[]} points
 * @param {number} end
 * @returns {Point[]}
 */
export function staircase(points, end) {
  return points.flatMap(([x, y], at) => [
    [x, y],
    [points[at + 1]?.[0] ?? end, y],
  ]);
}

export class Plot {
  /**
   * @param {object} options
   * @param {Axis} options.x
   * @param {Axis} options.y
   * @param {Key[]} [options.keys] The legend.
   * @param {number} [options.width] It grows if the labels need more.
   * @param {number} [options.height] Of the area inside the axes.
   */
  constructor({ x, y, keys = [], width = 520, height = 230 }) {
    this.root = svg("svg", { "font-family": FONT, "font-size": FONT_SIZE, fill: INK, role: "img" });
    this.root.append(svg("rect", { width: "100%", height: "100%", fill: "white" }));
    this.yScale = scale(y, height / (y.rows ? 14 : 36));
    /** @type {(it: Scale) => number} */
    const tickRoom = (it) => roomFor(...it.ticks.map(([, text]) => text));
    const rough = scale(x, width / 70);
    const overhang = Math.max(24, tickRoom(rough) / 2 + 4);
    this.left = Math.max(overhang, tickRoom(this.yScale) + (y.label ? 36 : 14));
    const legend = 36 + roomFor(...keys.map((key) => clipped(key.label, LONGEST_LABEL)));
    width = Math.ceil(Math.max(width, this.left + Math.max(NARROWEST, legend, roomFor(rough.label)) + overhang));
    this.right = width - overhang;
    this.top = 12 + this.drawLegend(keys);
    this.bottom = this.top + Math.max(height, Math.ceil(roomFor(this.yScale.label)) - 20);
    this.xScale = scale(x, Math.max(2, (this.right - this.left) / Math.max(70, tickRoom(rough) + 16)));
    this.drawAxes(Boolean(y.rows));
    const size = { width, height: this.bottom + 46, viewBox: `0 0 ${width} ${this.bottom + 46}` };
    for (const [name, value] of Object.entries(size)) this.root.setAttribute(name, String(value));
    this.root.setAttribute("aria-label", `${y.label || "rows"} against ${x.label}`);
  }

  /** @param {number} value */
  x(value) {
    return this.left + this.xScale.share(value) * (this.right - this.left);
  }

  /** @param {number} value */
  y(value) {
    return this.bottom - this.yScale.share(value) * (this.bottom - this.top);
  }

  /**
   * @param {Key[]} keys
   * @returns {number} The height that they take.
   */
  drawLegend(keys) {
    let [x, y] = [this.left, 14];
    for (const key of keys) {
      const label = clipped(key.label, LONGEST_LABEL);
      const lead = key.marker ? 36 : 26;
      const width = lead + roomFor(label);
      if (x + width > this.right && x > this.left) [x, y] = [this.left, y + LINE];
      const pen = key.block ? { ...key, width: 11 } : key;
      this.root.append(stroke(pen, `M${x} ${y - 4.5}h${lead - 6}`), caption(x + lead, y, label, "start"));
      if (key.marker) this.root.append(markers(key, [[x + 15, y - 4.5]]));
      x += width + 16;
    }
    return keys.length > 0 ? y + 4 : 0;
  }

  /** @param {boolean} hasRows */
  drawAxes(hasRows) {
    const { left, right, top, bottom, root } = this;
    let [axes, grid] = [hasRows ? `M${left} ${bottom}H${right}` : `M${left} ${top}V${bottom}H${right}`, ""];
    for (const [value, text] of this.xScale.ticks) {
      axes += `M${this.x(value).toFixed(1)} ${bottom}v4`;
      if (hasRows) grid += `M${this.x(value).toFixed(1)} ${top}V${bottom}`;
      root.append(caption(this.x(value), bottom + 18, text));
    }
    for (const [value, text] of this.yScale.ticks) {
      if (!hasRows) grid += `M${left - 4} ${this.y(value).toFixed(1)}H${right}`;
      root.append(caption(left - 9, this.y(value) + 4.5, text, "end"));
    }
    const side = caption(-(top + bottom) / 2, 15, this.yScale.label);
    side.setAttribute("transform", "rotate(-90)");
    root.append(stroke({ colour: "#e9e9e9", width: 1 }, grid), stroke({ colour: INK, width: 1 }, axes));
    root.append(caption((left + right) / 2, bottom + 38, this.xScale.label), side);
  }

  /** @param {Point[]} points */
  outline(points) {
    return points.length > 0 ? polyline(points.map(([x, y]) => [this.x(x), this.y(y)])) : "";
  }

  /**
   * @param {Point[]} points
   * @param {Pen} pen
   */
  line(points, pen) {
    this.root.append(stroke(pen, this.outline(points)));
  }

  /**
   * @param {Point[]} points
   * @param {Pen} pen
   */
  mark(points, pen) {
    this.root.append(
      markers(
        pen,
        points.map(([x, y]) => [this.x(x), this.y(y)]),
      ),
    );
  }

  /**
   * @param {Point[]} corners
   * @param {string} colour
   */
  area(corners, colour, opacity = 1, tip = "") {
    const attributes = { d: `${this.outline(corners)}Z`, fill: colour, "fill-opacity": opacity };
    this.root.append(svg("path", attributes, tip && svg("title", {}, tip)));
  }

  /**
   * @param {Point} from
   * @param {Point} to
   * @param {string} colour
   * @param {string} tip
   */
  box([x0, y0], [x1, y1], colour, tip) {
    /** @type {Point[]} */
    const corners = [
      [x0, y0],
      [x1, y0],
      [x1, y1],
      [x0, y1],
    ];
    this.area(corners, colour, 1, tip);
  }

  /**
   * @param {Point[]} points
   * @param {string} colour
   */
  dots(points, colour, radius = 4, opacity = 1) {
    const dots = stroke({ colour, width: 2 * radius }, points.map((it) => `${this.outline([it])}h0`).join(""));
    dots.setAttribute("stroke-linecap", "round");
    dots.setAttribute("opacity", String(opacity));
    this.root.append(dots);
  }
}
