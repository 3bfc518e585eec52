// What the pointer and the keyboard do to a sequence diagram.

/** A press that moves less than so many pixels is a click, and not a drag. */
const CLICK_SLACK = 4;
/** The share of the view by which an arrow key pans. */
const KEY_STRIDE = 0.2;

/** @param {import("./sequence.js").Sequence} sequence */
export function followPointer(sequence) {
  const { canvas, tip } = sequence;
  /** @type {{at: number, clientX: number, hasMoved: boolean} | null} */
  let grab = null;
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    sequence.zoom(2 ** Math.max(-0.5, Math.min(0.5, event.deltaY / 50)), sequence.locate(event).share);
  });
  canvas.addEventListener("pointerdown", (event) => {
    const at = sequence.view.min + sequence.locate(event).share * sequence.span();
    grab = { at, clientX: event.clientX, hasMoved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (grab && !grab.hasMoved) sequence.select(sequence.locate(event).mark);
  });
  canvas.addEventListener("lostpointercapture", () => {
    grab = null;
  });
  canvas.addEventListener("pointerleave", () => {
    tip.hidden = true;
  });
  canvas.addEventListener("pointermove", (event) => {
    const { share, mark } = sequence.locate(event);
    if (grab) grab.hasMoved ||= Math.abs(event.clientX - grab.clientX) >= CLICK_SLACK;
    if (grab?.hasMoved) sequence.look(grab.at - share * sequence.span());
    tip.hidden = !mark || grab !== null;
    tip.textContent = mark?.tip().join("\n") ?? "";
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
  });
}

/**
 * @param {import("./sequence.js").Sequence} sequence
 * @param {HTMLElement} area The keys work while the focus is in it.
 */
export function followKeys(sequence, area) {
  /** @type {Record<string, () => void>} */
  const actions = {
    ArrowLeft: () => sequence.look(sequence.view.min - KEY_STRIDE * sequence.span()),
    ArrowRight: () => sequence.look(sequence.view.min + KEY_STRIDE * sequence.span()),
    Home: () => sequence.look(-Infinity),
    End: () => sequence.look(Infinity),
    "+": () => sequence.zoom(0.5),
    "=": () => sequence.zoom(0.5),
    "-": () => sequence.zoom(2),
    Escape: () => sequence.select(null),
  };
  area.addEventListener("keydown", (event) => {
    const isTaken = event.target instanceof Element && event.target.matches("select, [type=search]");
    if (isTaken || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    sequence.tip.hidden = true;
    actions[event.key]();
  });
}
