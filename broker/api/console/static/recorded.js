// Pieces that the panes of a recording and an explanation share.

import { h } from "./dom.js";
import { value } from "./parts.js";

export const keyOf = (call) => `${call.function}#${call.call}`;
export const named = (call) => (call ? { function: call.function, call: call.call } : {});
export const nameOf = (call) => [h("bdi.t-function", call.function), h("span.dim", `#${call.call}`)];

export function ending({ outcome, result, error }) {
  if (outcome === "raised") return h("bdi.failure", ` raised ${error ?? ""}`);
  if (outcome === "returned") return result && [h("span.dim", " → "), value(result)];
  return h("span.dim", ` ${outcome}`);
}

/** A name and its value. Either is a button if it is given something to do. */
export function binding({ name, value: text }, { onName, onValue } = {}) {
  const label = onName && name !== "…" ? h("button.inline.name", { onclick: onName, title: `History of ${name}` }, name) : h("bdi.name", name);
  const shown = text !== null && (onValue ? h("button.inline.traced", { onclick: onValue, title: `Origin of ${name}` }, value(text)) : value(text));
  return h(".binding", label, shown && [h("span.dim", " = "), shown]);
}
