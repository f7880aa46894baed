// A recording's call tree.

import { h } from "./dom.js";
import { count, panel } from "./parts.js";
import { ending, keyOf, nameOf, named } from "./recorded.js";
import { Tree } from "./tree.js";

const PAGE = 200;

function signature(call) {
  const given = call.values.map((argument) => (argument.value === null ? argument.name : `${argument.name}=${argument.value}`));
  return [nameOf(call), h("bdi.dim", `(${given.join(", ")})`), ending(call), call.note && h("span.tag", call.note)];
}

export function callsPane(ask, onChoose) {
  const tree = new Tree("Calls");

  async function callees(parent, from, sides = "both") {
    const { branches, start, total } = await ask("look_at_calls", { ...named(parent), start: from });
    const node = ({ row, beneath }) => ({
      key: keyOf(row),
      content: [h("span.call", signature(row)), beneath > 0 && h("span.count", { title: `${count(beneath, "call")} beneath it` }, beneath)],
      children: beneath > 0 && (() => callees(row, 0)),
      choose: () => onChoose(row),
    });
    const more = (number, words, next, side) =>
      number > 0 && [side, "both"].includes(sides)
        ? [{ content: h("span.link", `${count(number, `${words} call`)}…`), instead: () => callees(parent, next, side) }]
        : [];
    const end = start + branches.length;
    return [...more(start, "earlier", start - PAGE, "up"), ...branches.map(node), ...more(total - end, "more", end, "down")];
  }

  /** Opens the way down to a call, and selects it. */
  async function reveal(path, until) {
    for (const [depth, step] of path.entries()) {
      if (tree.find(keyOf(step))) continue;
      const parent = path[depth - 1];
      const load = () => callees(parent, step.index - (step.index % PAGE));
      const above = parent && tree.find(keyOf(parent));
      if (parent && !above) return;
      await (above ? tree.open(above, load) : tree.show(await load()));
      until.throwIfAborted();
    }
    const item = tree.find(keyOf(path.at(-1)));
    if (!item) return;
    tree.select(item);
    await tree.open(item);
  }

  return { element: panel("calls", "Calls", h(".body", tree.element)), reveal };
}
