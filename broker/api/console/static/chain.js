// The chain from the first suspect to the failure, as a picture. Each step opens its moment of the recording.

import { h, icon } from "./dom.js";
import { address, count, panel, value } from "./parts.js";

const ENDS = { fault: ["cause", "Suspect 1"], failure: ["close", "Failure"] };

/** What a step hands on: a value, or the line that a branch went to. */
function handed({ name, value: text }) {
  if (name === "next line") return text !== null && h("span.dim", `on to line ${text}`);
  return h("span.handed", { title: text }, h("bdi", name), text !== null && [h("span.dim", " = "), value(text)]);
}

export function chainPane({ recording, chain, left_out: leftOut }) {
  function step(row, end) {
    const [symbol, word] = ENDS[end] ?? [];
    const place = h("bdi.dim", { title: row.file }, `${row.file.split("/").at(-1)}:${row.line}`);
    const card = h("a", { href: address(["recordings", recording], { at: String(row.at) }) }, h(".line", h("bdi.t-function", row.function), place), h("code", { title: row.code }, row.code));
    const node = h("span.node", word ? { role: "img", "aria-label": word, title: word } : {}, symbol && icon(symbol));
    return h("li", { class: end }, node, card, end !== "failure" && h(".flow", row.values.map(handed)));
  }

  function gap(row) {
    const hidden = Number.parseInt(row.note, 10);
    const rest = (number, content) => h("li.gap", h("span.node"), h(".flow", content(count(number, "more statement"))));
    const onclick = () => {
      const steps = leftOut.map((link) => step(link));
      element.replaceWith(...steps, ...(hidden > steps.length ? [rest(hidden - steps.length, (words) => h("span.dim", words))] : []));
      steps[0].querySelector("a").focus();
    };
    const element = rest(hidden, (words) => h("button.inline.link", { onclick }, `${words}…`));
    return element;
  }

  const item = (row, index) => (row.kind === "note" ? gap(row) : step(row, index === 0 ? "fault" : index === chain.length - 1 ? "failure" : null));
  return panel("causes", "From the fault to the failure", h(".body", h("ol", chain.map(item))));
}
