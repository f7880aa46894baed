// A recording: one moment of it, which every pane follows, and perhaps a history or an origin.

import { latest, lookPatiently } from "./api.js";
import { callsPane } from "./calls.js";
import { fill, h, icon } from "./dom.js";
import { INQUIRY, findingsPane } from "./findings.js";
import { framesPane, valuesPane } from "./moment.js";
import { address, announce, count, empty, navigate, shownIn } from "./parts.js";
import { named } from "./recorded.js";
import { scrubber } from "./scrubber.js";
import { sourcePane } from "./source.js";
import { statementsPane } from "./statements.js";

// The call's lines, the tree and the address wait for a pause in the walk, so that a held key is not slowed.
const SETTLE_MS = 120;

const taken = (query, names) => Object.fromEntries(names.filter((name) => query.get(name)).map((name) => [name, query.get(name)]));

function top({ id, calls, lines, notes, is_explained: isExplained }, onSearch) {
  const sought = h("input.mono", { type: "search", required: true, placeholder: "Find a value's origin", "aria-label": "A value whose origin to find" });
  const onsubmit = (event) => (event.preventDefault(), onSearch(sought.value));
  const facts = h("p.facts", h("span", count(calls, "call")), h("span", count(lines, "line")), notes.map((note) => h("span", note)));
  const actions = h(
    ".actions",
    lines > 0 && h("form", { role: "search", onsubmit }, sought),
    isExplained && h("a.button", { href: address(["explain", id]) }, icon("cause"), "Explanation"),
    h("a.button", { href: address(["sessions", id.split(":")[0]]) }, icon("run"), "Session"),
  );
  return h("header.subject", h(".titles", h(".line", h("h1", "Recording ", h("span.mono", id))), facts), actions);
}

export async function recordingPage(main, { id, query, signal, onAddress }) {
  const outline = await lookPatiently("look_at_outline", { session: id }, signal);
  const ask = (name, body, until = signal) => lookPatiently(name, { session: outline.id, ...body }, until);
  const [trouble, turn] = [h(".trouble"), latest(signal)];
  // `place` and `inquiry` are the address. The place is a moment, or a call for its first line.
  let [place, inquiry, moment, frame] = [{}, {}, null, 0];
  let [queue, waiting, dragged, settling] = [Promise.resolve(), 0, null, null];

  const remember = (isNew) => !signal.aborted && navigate(["recordings", outline.id], { ...place, ...inquiry }, isNew);

  const on = {
    call: (call) => (remember(), openCall(call, true)),
    moment: (at) => (remember(), walk(() => ({ at }), true)),
    history: (name, call = null) => on.inquire({ history: name, ...(call && { in: call.function, nth: String(call.call) }) }),
    origin: (name, at, of) => on.inquire({ origin: name, when: String(at), of: String(of) }),
    inquire(next) {
      remember();
      inquiry = next;
      remember(true);
      findings.show(inquiry, main);
      lines.mark(moment?.frames[0].at);
    },
  };
  const marksIn = (file) => {
    const shown = moment.frames[frame];
    return shown.file === file ? [{ line: shown.line, kind: frame ? "caller" : "current", caption: `${shown.function} · line ${shown.line}` }] : [];
  };
  const source = sourcePane((part, until) => ask("look_at_recorded_source", part, until), latest(signal), marksIn, runTo);
  const [calls, lines] = [callsPane(ask, on.call), statementsPane(ask, on)];
  const [stack, values] = [framesPane(showFrame), valuesPane(ask, latest(signal), on.origin)];
  const findings = findingsPane(ask, latest(signal), on);
  const header = top(outline, (value) => on.inquire({ value }));
  if (!outline.steps) return fill(main, header, empty("tree", "Nothing that ran was recorded"));

  const move = (name, isRepeat) => (isRepeat && waiting ? null : walk(() => ({ at: moment?.at, move: name })));
  function drag(step) {
    const isQueued = dragged !== null;
    dragged = step;
    if (!isQueued) walk(() => ({ step: [dragged, (dragged = null)][0] }));
  }
  const timeline = scrubber(outline, move, drag, signal);

  function showFrame(index) {
    frame = index;
    source.visit(moment.frames[frame].file, moment.frames[frame].line);
    stack.show(moment, frame);
    values.show(moment, frame);
  }

  function show(found) {
    moment = found;
    fill(trouble);
    timeline.show(moment, waiting <= 1);
    showFrame(0);
  }

  /** Requests take turns, since each move starts from where the last one led. */
  function inTurn(work) {
    waiting += 1;
    clearTimeout(settling);
    queue = queue.then(work).catch(shownIn(trouble)).finally(() => (waiting -= 1));
    return queue;
  }

  function arrive(found, isNew) {
    show(found);
    place = { at: String(found.at) };
    if (isNew) remember(true);
    lines.mark(found.frames[0].at);
    clearTimeout(settling);
    settling = setTimeout(() => settle().catch(lines.fail), SETTLE_MS);
  }

  const walk = (request, isNew) => inTurn(async () => arrive(await ask("look_at_moment", request()), isNew));

  async function settle() {
    const [until, [here]] = [turn(), moment.frames];
    remember();
    announce(`${here.file}, line ${here.line}`);
    if (lines.mark(here.at)) return;
    const page = await lines.show(here, here.index, until);
    lines.mark(moment.frames[0].at);
    await calls.reveal(page.path, until);
  }

  const openCall = (call, isNew) =>
    inTurn(async () => {
      const until = turn();
      const page = await lines.show(call, 0, until);
      place = named(page.heading);
      remember(isNew);
      show(await ask("look_at_moment", { at: page.heading.at }, until));
      lines.mark(moment.frames[0].at);
      await calls.reveal(page.path, until);
    });

  /** To the next time that a line ran, or else the last. */
  function runTo(file, line) {
    const points = [{ file, line }];
    inTurn(async () => {
      for (const direction of ["continue", "reverse"]) {
        let found = { at: moment.at, reason: "failure" };
        while (found.reason === "failure") found = await ask("look_at_moment", { at: found.at, move: direction, points });
        if (found.reason === "breakpoint") return arrive(found, true);
      }
      const [here] = moment.frames;
      if (here.file !== file || here.line !== line) fill(trouble, h("p.notice", { role: "status" }, `No statement that begins at line ${line} ran.`));
    });
  }

  async function follow(asked) {
    inquiry = taken(asked, INQUIRY);
    place = taken(asked, ["at", "function", "call"]);
    findings.show(inquiry, main);
    const at = /^\d{1,9}$/.test(place.at) ? Number(place.at) : null;
    if (place.function) await openCall({ function: place.function, call: Number(place.call) || null });
    else await walk(() => ({ at }));
    // An address that names nothing still opens the recording, and the error stays in view.
    if (moment || signal.aborted) return;
    const problem = [...trouble.children];
    await walk(() => ({}));
    fill(trouble, problem);
  }

  const isOpen = () => Object.keys(inquiry).length > 0;
  addEventListener("keydown", ({ key }) => key === "Escape" && isOpen() && on.inquire({}), { signal });
  const panes = h(".replay", calls.element, source.element, values.element, stack.element, h(".reading", lines.element, findings.element));
  fill(main, header, timeline.element, trouble, panes);
  onAddress(outline.id, follow);
  await follow(query);
}
