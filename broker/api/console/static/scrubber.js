// A recording's timeline, and the buttons and keys that move along it.

import { fill, h, icon, svg } from "./dom.js";

// A move, its name, its key as `keyOf` writes it, and that key as a person would.
const MOVES = [
  ["first", "First line", "Home", "Home"],
  ["back_out", "Back to the caller", "[", "["],
  ["back_over", "Back over calls", "Shift+ArrowLeft", "Shift+←"],
  ["back", "Back a line", "ArrowLeft", "←"],
  ["forward", "Forward a line", "ArrowRight", "→"],
  ["over", "Forward over calls", "Shift+ArrowRight", "Shift+→"],
  ["out", "Out of the call", "]", "]"],
  ["last", "Last line", "End", "End"],
  ["failure", "To the failure", "f", "F"],
];

const keyOf = ({ key, shiftKey }) => (key.length === 1 ? key.toLowerCase() : `${shiftKey ? "Shift+" : ""}${key}`);

/** The depth of the calls over the run, as bars. */
function profile(depths) {
  const deepest = Math.max(...depths) + 1;
  const outline = depths.map((depth, index) => `V${deepest - depth - 1}H${index + 1}`).join("");
  const size = { viewBox: `0 0 ${depths.length} ${deepest}`, preserveAspectRatio: "none", "aria-hidden": "true" };
  return svg("svg", size, svg("path", { d: `M0 ${deepest}${outline}V${deepest}z` }));
}

/** `onMove(move, isRepeat)` and `onStep(step)` ask for another moment, and `show` says which it is. */
export function scrubber({ steps, depths, failures, cuts }, onMove, onStep, signal) {
  const moves = MOVES.filter(([move]) => move !== "failure" || failures.length);
  const slider = h("input", { type: "range", min: 0, max: steps - 1, "aria-label": "Moment of the run", oninput: () => onStep(slider.valueAsNumber) });
  const position = h("span.position.dim");
  const marker = (kind, title) => (step) => {
    const element = h(`span.marker.${kind}`, { title });
    element.style.setProperty("--share", step / Math.max(steps - 1, 1));
    return element;
  };
  const button = ([move, name, key, shown]) =>
    h(`button.square.to-${move}`, { onclick: () => onMove(move), "aria-label": name, "aria-keyshortcuts": key, title: `${name} (${shown})` }, icon(move));

  function onKey(event) {
    const [move] = moves.find(([, , key]) => key === keyOf(event)) ?? [];
    const isTaken = event.defaultPrevented || event.target.matches("input:not([type=range])");
    // Some layouts need AltGr for a bracket.
    const isShortcut = (event.altKey || event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    if (!move || isTaken || isShortcut) return;
    event.preventDefault();
    onMove(move, event.repeat);
  }
  addEventListener("keydown", onKey, { signal });

  const track = h(".track", profile(depths), cuts.map(marker("cut", "Lines were cut here")), failures.map(marker("failed", "It failed here")), slider);
  return {
    element: h("section.scrubber", { "aria-label": "Timeline" }, h(".moves", moves.map(button)), track, position),
    /** The slider is left alone while a later request is on its way, or it would jump under the pointer. */
    show({ step, frames: [{ file, line }] }, isLatest) {
      const words = `${(step + 1).toLocaleString("en")} of ${steps.toLocaleString("en")}`;
      if (isLatest) slider.value = step;
      slider.ariaValueText = `Step ${words}, ${file} line ${line}`;
      fill(position, words);
    },
  };
}
