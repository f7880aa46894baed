// The call stack of a paused program, and the choice of thread and frame.

import { fill, h, refill } from "./dom.js";
import { count, loading, note, panel, select, shownIn } from "./parts.js";

const IDLE = { starting: "The program is starting.", running: "The program is running.", failed: "The program did not start." };

export function stackPane(ask, turn, onChoose) {
  const [body, threads] = [h(".body", { tabindex: -1 }, loading()), h("span.push")];
  let stop, signal, stack, chosen, unfolded;

  // A stop that the program has left is about to be replaced.
  const failed = (problem) => problem.code === "wrong_state" || shownIn(body)(problem);

  function choose(frame) {
    chosen = frame;
    draw();
    onChoose(stop, stack.thread, frame);
  }

  function row(frame) {
    const attributes = { "data-key": `frame${frame.index}`, "aria-current": frame === chosen && "true", onclick: () => choose(frame) };
    const place = `${frame.library ? frame.file.split("/").at(-1) : frame.file}:${frame.line}`;
    return h(
      `button.row${frame.library ? ".library" : ""}`,
      attributes,
      h("bdi.name", frame.function),
      h("bdi.dim.place", { title: frame.file }, place),
    );
  }

  async function more() {
    const [read] = (await ask("look_at_stack", { stop: stop.id, thread: stack.thread, start: stack.frames.length }, signal)).threads;
    if (read.frames[0]?.index === stack.frames.length) stack.frames.push(...read.frames);
    unfolded = true;
    draw();
  }

  function draw() {
    const rows = [];
    const fold = (index, words, onclick) => h("button.row.fold", { "data-key": `frame${index}`, onclick }, words);
    const isFolded = (frame) => frame?.library && frame !== chosen && !unfolded;
    for (let index = 0; index < stack.frames.length; ) {
      let end = index;
      while (isFolded(stack.frames[end])) end += 1;
      const unfold = () => ((unfolded = true), draw());
      rows.push(end - index > 1 ? fold(index, count(end - index, "library frame"), unfold) : row(stack.frames[index]));
      index = Math.max(end, index + 1);
    }
    const left = stack.total_frames - stack.frames.length;
    // Folded library frames at the end stand for what lies beyond them too.
    if (left > 0 && !(isFolded(stack.frames.at(-1)) && isFolded(stack.frames.at(-2)))) {
      rows.push(fold(stack.frames.length, count(left, "more frame"), () => more().catch(failed)));
    }
    refill(body, rows.length ? rows : note("This thread has no frames to show."));
  }

  async function read(thread) {
    const found = await ask("look_at_stack", { stop: stop.id, thread }, (signal = turn()));
    [stack, unfolded] = [found.threads[0], false];
    if (stack.frames.length) choose(stack.frames[0]);
    else draw();
    return found;
  }

  async function showThreads({ total_threads: total }) {
    const found = total > 1 ? (await ask("look_at_threads", { stop: stop.id }, signal)).threads : [[stack.thread, stack.name]];
    const options = found.map(([number, name]) => [number, name || `Thread ${number}`]);
    const onchange = ({ target }) => read(Number(target.value)).catch(failed);
    const choice = select({ "aria-label": "Thread", "data-key": "thread", onchange }, options, stop.thread);
    refill(threads, found.length > 1 ? choice : h("bdi.dim", found[0][1]));
  }

  return {
    element: panel("stack", "Stack", body, threads),
    show(at, state) {
      stop = at;
      if (stop) {
        read(stop.thread).then(showThreads).catch(failed);
        return;
      }
      turn();
      fill(threads);
      refill(body, note(IDLE[state] ?? "The program has ended."));
    },
  };
}
