// A variable's history or a value's origin. The inquiry is a few parameters of the address.

import { fill, h, icon } from "./dom.js";
import { loading, note, panel, prose, shownIn } from "./parts.js";
import { binding, nameOf } from "./recorded.js";

export const INQUIRY = ["history", "in", "nth", "origin", "when", "of", "value", "from"];

/** The view to ask for, and its arguments. */
function questionOf({ history, in: inFunction, nth, origin, when, of = 0, value, from }) {
  const start = Number(from) || null;
  if (history) return ["look_at_recording", { view: "history", variable: history, function: inFunction, call: Number(nth) || null, start }];
  if (origin) return ["look_at_origin", { variable: origin, at: Number(when), of: /^\d+$/.test(of) ? Number(of) : of, start }];
  return ["look_at_recording", { view: "origin", value, start }];
}

/** `on` has what to do for a `moment`, an `origin`, a `history`, and to `inquire` anew. */
export function findingsPane(ask, turn, on) {
  const element = h(".answer");
  let [shown, opener] = ["{}", null];

  function finding(row, inquiry) {
    const start = row.kind === "note" && /: start=(\d+)$/.exec(row.note);
    if (start) return h("button.quiet.more", { onclick: () => on.inquire({ ...inquiry, from: start[1] }) }, `${row.note.slice(0, start.index)}…`);
    if (row.kind === "note" && row.at === null) return note(prose(row.note));
    if (row.kind === "note") {
      const used = row.values.map((variable) => binding(variable, { onValue: () => on.origin(variable.name, row.at, "used") }));
      return h(".used", h("span.dim", prose(row.note)), used);
    }
    const onclick = ({ target }) => (target.closest("button") || getSelection().isCollapsed) && on.moment(row.at);
    return h(
      ".finding",
      { onclick },
      h("button.inline.place", { title: "Go to this moment" }, nameOf(row), " ", h("span.dim", `${row.file}:${row.line}`)),
      row.note && h("span.tag", row.note),
      h(".did", row.code && h("code.dim", row.code), row.values.map((variable) => binding(variable)), row.error && h("bdi.failure", row.error)),
    );
  }

  return {
    element,
    /** With an empty inquiry it closes, and the focus goes back to what opened it, or else to `fallback`. */
    async show(inquiry, fallback) {
      if (shown === (shown = JSON.stringify(inquiry))) return;
      const [until, subject, hadFocus] = [turn(), inquiry.history ?? inquiry.origin ?? inquiry.value, element.contains(document.activeElement)];
      if (!subject) {
        fill(element);
        if (hadFocus) (opener?.isConnected && opener !== document.body ? opener : fallback).focus({ preventScroll: true });
        return;
      }
      if (!hadFocus) opener = document.activeElement;
      const results = h(".body", { tabindex: -1 }, loading());
      const history = inquiry.origin && !/^result$|\(\)$/.test(subject) && h("button.quiet.small", { onclick: () => on.history(subject) }, "History");
      const close = h("button.quiet.square", { "aria-label": "Close", onclick: () => on.inquire({}) }, icon("close"));
      fill(element, panel("findings", [inquiry.history ? "History of " : "Origin of ", h("bdi.mono", subject)], results, h("span.push", history, close)));
      results.focus({ preventScroll: true });
      const show = (answer) => fill(results, (answer.recording ?? answer).rows.map((row) => finding(row, inquiry)));
      await ask(...questionOf(inquiry), until).then(show, shownIn(results));
    },
  };
}
