// The stack and the variables at one moment of a recording.

import { fill, h, refill } from "./dom.js";
import { count, loading, note, panel, shownIn, unseen, value } from "./parts.js";
import { binding, keyOf, nameOf } from "./recorded.js";
import { Tree } from "./tree.js";

export function framesPane(onChoose) {
  const [body, thread] = [h(".body", { tabindex: -1 }, loading()), h("bdi.dim")];
  return {
    element: panel("stack", "Stack", body, thread),
    show({ frames, total_frames: total, thread: name }, chosen) {
      const row = (frame, index) =>
        h(
          "button.row",
          { "data-key": `frame${index}`, "aria-current": index === chosen && "true", onclick: () => onChoose(index) },
          h("span.name", nameOf(frame)),
          h("bdi.dim.place", { title: frame.file }, `${frame.file.split("/").at(-1)}:${frame.line}`),
        );
      fill(thread, name);
      refill(body, frames.map(row), total > frames.length && note(`${count(total - frames.length, "more caller")}, in the tree`));
    },
  };
}

export function valuesPane(ask, turn, onOrigin) {
  const [tree, made, none, scope] = [new Tree("Variables"), h(".made"), h(""), h("bdi.dim.mono")];
  // Values by path, at this moment and at the last one that was shown of the same call.
  let [now, before, seen] = [new Map(), new Map(), {}];

  async function show(moment, index) {
    const [signal, frame] = [turn(), moment.frames[index]];
    const read = async (variable) => (await ask("look_at_values", { at: moment.at, frame: index, variable }, signal)).values;
    if (keyOf(frame) !== seen.call || moment.at !== seen.at) [before, now] = [keyOf(frame) === seen.call ? now : new Map(), new Map()];
    seen = { call: keyOf(frame), at: moment.at };

    function node({ path, name, value: text, has_parts: opens, may_be_older: isOlder }) {
      const isChanged = text !== null && before.has(path) && before.get(path) !== text;
      if (text !== null) now.set(path, text);
      const shown = text === null ? h("span.link", "show") : value(text);
      const older = isOlder && h("span.tag", { title: "The recording does not show all that was done to it since." }, "may be older");
      return {
        key: path,
        content: h(`span.variable${isChanged ? ".changed" : ""}`, { title: text }, h("bdi.name", name), " ", isChanged && unseen("changed to "), shown, older),
        children: opens && text !== null && (async () => (await read(path))[0].parts.map(node)),
        instead: text === null && (async () => (await read(path)).map(node)),
        trace: text !== null && (() => onOrigin(path, moment.at, index)),
      };
    }

    const results = index ? [] : moment.made.map((variable) => binding(variable, { onValue: () => onOrigin(variable.name, moment.at, "made") }));
    const error = !index && moment.error && h("bdi.failure", moment.error);
    fill(made, (results.length > 0 || error) && [h("h3", "When this line has run"), results, error]);
    fill(scope, frame.function);
    try {
      const values = index ? await read() : moment.values;
      fill(none, !values.length && note("No variable is set yet."));
      await tree.show(values.map(node));
    } catch (problem) {
      if (!signal.aborted) await tree.show([]);
      shownIn(none)(problem);
    }
  }

  return { element: panel("values", "Variables", [h(".body", none, tree.element), made], scope), show };
}
