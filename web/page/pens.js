// On a sweep's page, each label has one colour, dash and marker, which nothing else has.

import { COLOURS } from "./plot.js";

const PATTERNS = ["none", "8 4", "2 3", "10 3 2 3", "4 6", "14 5", "2 3 2 8"];
const MARKERS = [
  "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "m-4.5-4.5h9v9h-9z",
  "m0-6l5.5 9.5h-11z",
  "m0-6.5l6.5 6.5l-6.5 6.5l-6.5-6.5z",
  "m0 6l5.5-9.5h-11z",
  "m-4.5-4.5l9 9m0-9l-9 9",
];
/** Hues that far apart never come round to the same. */
const GOLDEN_ANGLE = 137.508;

/** @type {Map<string, import("./plot.js").Key>} */
const pensByLabel = new Map();

/** @param {string} label */
export function penOf(label) {
  const index = pensByLabel.size;
  const colour = COLOURS[index] ?? `hsl(${((index * GOLDEN_ANGLE) % 360).toFixed(1)}, 70%, ${index % 2 ? 30 : 48}%)`;
  const fresh = { label, colour, dash: PATTERNS[index % PATTERNS.length], marker: MARKERS[index % MARKERS.length] };
  const pen = pensByLabel.get(label) ?? fresh;
  pensByLabel.set(label, pen);
  return pen;
}
