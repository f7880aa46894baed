// A file's text, with some of its lines marked.

import { fill, h } from "./dom.js";
import { coloured, count, loading, note, panel, shownIn, unseen } from "./parts.js";

// A long file is read in windows of twice this, which overlap.
const STRIDE = 1000;
const MOST_CACHED = 16;
const PARTIAL = "This recording has only the statements that ran, and not the whole file.";

/**
 * `read` asks for a part of a file. `marksIn(file)` gives { line, kind, label?, caption? } for each mark: its class,
 * its words for a screen reader, and for the current line what the heading says. `onLine` takes a click on a number.
 */
export function sourcePane(read, turn, marksIn, onLine) {
  const [title, where] = [h("bdi.mono"), h("span.dim.mono.push")];
  const body = h(".body.code", { tabindex: 0, role: "group", "aria-label": "Source text", class: onLine && "walks" }, loading());
  const cache = new Map();
  let [page, rows] = [null, new Map()];

  body.addEventListener("click", ({ target }) => target.dataset.line && onLine?.(page.file, Number(target.dataset.line)));

  function mark() {
    for (const row of body.querySelectorAll(".marked")) {
      row.className = "line";
      row.ariaCurrent = null;
      fill(row.firstChild);
    }
    fill(where);
    for (const { line, kind, label, caption } of page ? marksIn(page.file) : []) {
      const row = rows.get(line);
      if (!row) continue;
      row.classList.add("marked", kind);
      if (label) fill(row.firstChild, unseen(label));
      if (caption) row.ariaCurrent = "location";
      if (caption) fill(where, caption);
    }
  }

  function draw() {
    // The indent is apart, so that a line that wraps stays under its own beginning.
    const line = ({ line: number }, index) => {
      const [[kind, first] = ["", ""], ...rest] = page.tokens[index];
      const [indent] = /^[ \t]*/.exec(first);
      const text = h("span.text", coloured([[kind, first.slice(indent.length)], ...rest]));
      return h(".line", h("span.gutter", { "data-line": number }), indent && h("span.indent", indent), text);
    };
    const [first, last] = [page.lines[0].line, page.lines.at(-1).line];
    const more = (lines, words, target) =>
      lines > 0 && h("button.quiet.more", { onclick: () => (body.focus(), visit(page.file, target)) }, `${count(lines, "line")} ${words}`);
    rows = new Map(page.lines.map((sourceLine, index) => [sourceLine.line, line(sourceLine, index)]));
    fill(title, page.file);
    const lines = h(".lines", [...rows.values()]);
    fill(body, page.is_whole === false && note(PARTIAL), more(first - 1, "above", first - 1), lines, more(page.total_lines - last, "below", last + 1));
  }

  function scrollTo(row) {
    const offset = row.getBoundingClientRect().top - body.getBoundingClientRect().top;
    if (!row.offsetHeight || (offset >= 40 && offset <= body.clientHeight - 60)) return;
    const wanted = Math.min(body.scrollTop + offset - body.clientHeight * 0.4, body.scrollHeight - body.clientHeight);
    // To the top of a line, so that none is cut in half.
    body.scrollTop = row.offsetTop - Math.ceil((row.offsetTop - wanted) / row.offsetHeight) * row.offsetHeight;
  }

  async function visit(file, line = 1) {
    const signal = turn();
    const first = Math.max(Math.round(line / STRIDE) - 1, 0) * STRIDE + 1;
    const key = `${first}:${file}`;
    try {
      const found = cache.get(key) ?? (await read({ file, line: first, count: 2 * STRIDE }, signal));
      if (cache.size >= MOST_CACHED) cache.clear();
      cache.set(key, found);
      if (found !== page) {
        page = found;
        draw();
      }
    } catch (problem) {
      if (signal.aborted) return;
      page = null;
      fill(title, file);
      if (file) shownIn(body)(problem);
      else fill(body, note("The source appears when the program pauses."));
    }
    mark();
    if (page && rows.has(line)) scrollTo(rows.get(line));
  }

  return {
    element: panel("source", "Source", body, h("span.file", title), where),
    visit,
    mark,
    /** The file that is shown, if one is. */
    file: () => page?.file,
    forget: () => cache.clear(),
    say: (text) => fill(body, note(text)),
  };
}
