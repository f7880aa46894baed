// A live session's source, with the current line and the breakpoints.

import { sourcePane } from "./source.js";

export function liveSourcePane(ask, turn) {
  let [last, frame, hasAsked] = [null, null, false];

  function marksIn(file) {
    const points = last.breakpoints.filter((point) => point.file === file);
    const marks = points.map((point) => ({
      line: point.bound_line ?? point.line,
      kind: point.enabled && !point.error ? "break" : "break-off",
      label: "breakpoint",
    }));
    if (frame?.file !== file) return marks;
    return [...marks, { line: frame.line, kind: frame.index ? "caller" : "current", caption: `${frame.function} · line ${frame.line}` }];
  }

  const source = sourcePane((part, signal) => ask("look_at_source", part, signal), turn, marksIn);
  const visit = (file, line) => ((hasAsked = true), source.visit(file, line));

  return {
    element: source.element,
    visit,
    stopAt(chosen) {
      frame = chosen;
      visit(frame.file, frame.line);
    },
    update(picture) {
      // A new run has the files as they are now.
      if (picture.run !== last?.run) source.forget();
      // What could not be read in one state may be there in the next.
      if (picture.run !== last?.run || (picture.state !== last.state && !source.file())) hasAsked = false;
      last = picture;
      if (!picture.stop) frame = null;
      source.mark();
      if (hasAsked || picture.is_closed || picture.stop?.place) return;
      const point = picture.breakpoints.find((breakpoint) => breakpoint.file);
      if (picture.state !== "starting" && picture.state !== "failed") visit(point?.file ?? source.file(), point?.line ?? 1);
      else if (!source.file()) source.say(picture.state === "failed" ? "The program did not start." : "The sandbox is being made ready.");
    },
  };
}
