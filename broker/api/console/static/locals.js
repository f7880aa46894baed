// A frame's variables. They are read as they are stored, so opening one runs none of the program's code.

import { fill, h, refill } from "./dom.js";
import { count, loading, note, panel, shownIn, unseen, value } from "./parts.js";
import { Tree } from "./tree.js";

const PAGE = 50;

export function localsPane(ask, turn) {
  const [body, scope, tree] = [h(".body", { tabindex: -1 }, loading()), h("bdi.dim.mono"), new Tree("Variables")];
  // Values by path, at this stop and at the one before it in the same function.
  let [now, before, seen] = [new Map(), new Map(), {}];
  let shown = null;

  async function show(stop, thread, frame, isAgain = false) {
    shown = [stop, thread, frame];
    const signal = turn();
    const read = (more) => ask("look_at_variables", { stop: stop.id, thread, frame: frame.index, count: PAGE, ...more }, signal);
    const place = `${thread}:${frame.index}:${frame.file}:${frame.function}`;
    if (place !== seen.place || stop.id !== seen.stop) [before, now] = [place === seen.place ? now : new Map(), new Map()];
    else if (isAgain) before = new Map([...now, ...before]);
    seen = { place, stop: stop.id };

    const rest = (end, total, next) =>
      total > end ? [{ content: h("span.link", `${count(total - end, "more item")}…`), instead: () => next(end) }] : [];

    async function children(path, start = 0) {
      const [found] = (await read({ names: [path], depth: 1, start })).variables;
      if (found.error) return [{ content: h("span.failure", found.error) }];
      if (!found.children.length) return start ? [] : [{ content: h("span.dim", "Nothing is stored in it.") }];
      const following = rest(start + found.children.length, found.total_children, (from) => children(path, from));
      return [...found.children.map((child) => node(child, path)), ...following];
    }

    function node(variable, parent = "") {
      const { name: path, value: text, type, error, is_expandable: opens } = variable;
      const name = path.startsWith(parent) ? path.slice(parent.length).replace(/^(\.|->)(?=.)/, "") : path;
      const isChanged = before.has(path) && before.get(path) !== text && text !== null;
      const isWithheld = text === null && !error;
      if (!isWithheld) now.set(path, text);
      const preview = error ? h("span.failure", error) : isWithheld ? h("span.link", "show") : value(text);
      const byName = async () => [node((await read({ names: [path], depth: 0 })).variables[0], parent)];
      return {
        key: path,
        content: h(
          `span.variable${isChanged ? ".changed" : ""}`,
          { title: text?.slice(0, 1000) },
          h("bdi.name", name), " ", isChanged && unseen("changed to "), preview, " ", h("bdi.type", type),
        ),
        children: opens && (() => children(path)),
        instead: isWithheld && !opens && byName,
      };
    }

    async function page(start = 0) {
      const { variables, total } = await read({ start });
      return [...variables.map((variable) => node(variable)), ...rest(start + variables.length, total, page)];
    }

    try {
      const nodes = await page();
      fill(scope, frame.function);
      if (!nodes.length) refill(body, note("This frame has no variables."));
      else if (!tree.element.isConnected) fill(body, tree.element);
      await tree.show(nodes, document.activeElement === body);
    } catch (problem) {
      if (problem.code !== "wrong_state") shownIn(body)(problem);
    }
  }

  return {
    element: panel("locals", "Locals", body, scope),
    show,
    /** After something was assigned or evaluated at the same stop. */
    refresh: () => shown && show(...shown, true),
    clear() {
      shown = null;
      turn();
      fill(scope);
      refill(body, note("Variables show while the program is paused."));
    },
  };
}
