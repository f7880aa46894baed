// One session, as it happens.

import { get, keep, latest, lookPatiently } from "./api.js";
import { fill, h, icon, refill } from "./dom.js";
import { liveSourcePane } from "./live-source.js";
import { localsPane } from "./locals.js";
import { outputPane } from "./output.js";
import { address, announce, count, detailOf, note, panel, shownIn, status } from "./parts.js";
import { stackPane } from "./stack.js";
import { timelinePane } from "./timeline.js";
import { time } from "./times.js";

// However fast the agent steps, the page looks no more often than this.
const PACE_SECONDS = 0.2;
// A step that is over within this does not empty the panes on its way.
const STEP_SECONDS = 0.5;

function breakpointsPane(onChoose) {
  const [body, total] = [h(".body"), h("span.dim")];
  const row = (point) => {
    const line = point.bound_line ?? point.line;
    const terms = [
      point.condition && `if ${point.condition}`,
      point.hit_count && `from hit ${point.hit_count}`,
      point.log && `log ${point.log}`,
      !point.enabled && "disabled",
    ];
    return h(
      "button.row",
      { "data-key": point.id, onclick: () => point.file && line && onChoose(point.file, line) },
      h(`span.dot${point.enabled && !point.error ? "" : ".off"}`),
      h("span.name", point.function ?? `${point.file}:${line}`),
      h("span.dim.place", `${point.id} · ${count(point.hits, "hit")}`),
      terms.filter(Boolean).map((term) => h("span.more.dim", term)),
      point.error && h("span.more.failure", point.error),
    );
  };
  let shown;
  return {
    element: panel("breakpoints", "Breakpoints", body, total),
    show(points) {
      // Drawing a row anew between a press and its release would lose the click.
      if (shown === (shown = JSON.stringify(points))) return;
      fill(total, points.length || "");
      refill(body, points.length ? points.map(row) : note("None are set."));
    },
  };
}

function top(id, title, state, facts, links) {
  return h(
    "header.subject",
    h(".titles", h(".line", state, h("h1.mono", title)), h("p.facts", title !== id && h("span.mono", id), facts)),
    h(".actions", links, h("a.button", { href: address(["audit"], { session: id }) }, icon("shield"), "Audit records")),
  );
}

async function recordingLinks(element, id, signal) {
  const { recordings } = await lookPatiently("look_at_recordings", { session: id }, signal);
  const link = (recording) =>
    h("a.button", { href: address(["recordings", recording.id]), "data-key": recording.id }, icon("tree"), `Recording ${recording.id.split(":")[1]}`);
  const own = recordings.filter((recording) => recording.session === id);
  const explained = own.find((recording) => recording.verdict);
  const explanation = explained && h("a.button.primary", { href: address(["explain", explained.id]), "data-key": "explanation" }, "Explanation");
  refill(element, explanation, own.slice(0, 3).map(link));
}

async function endedPage(main, ended, { id, me, signal }) {
  const [timeline, links] = [timelinePane(me), h(".actions")];
  const facts = [h("bdi", ended.workspace), ended.owner && h("span", "shared by ", h("bdi", ended.owner)), h("span", time(ended.time)), h("span", ended.reason)];
  fill(main, top(id, ended.program ?? id, status("ended"), facts, links), h(".ended", timeline.element));
  timeline.show(ended.timeline);
  await recordingLinks(links, id, signal);
}

export async function sessionPage(main, context) {
  const { id, me, signal } = context;
  const { live, ended } = await get(`console/sessions/${encodeURIComponent(id)}`, signal);
  if (ended) return endedPage(main, ended, context);

  const ask = (name, body, until = signal) => lookPatiently(name, { session: id, ...body }, until);
  const [state, detail, links, exception] = [h("span"), h("span"), h(".actions"), h("")];
  const [source, locals] = [liveSourcePane(ask, latest(signal)), localsPane(ask, latest(signal))];
  const [output, timeline] = [outputPane(ask), timelinePane(me)];
  const breakpoints = breakpointsPane((file, line) => source.visit(file, line));
  const stack = stackPane(ask, latest(signal), (stop, thread, frame) => {
    source.stopAt(frame);
    locals.show(stop, thread, frame);
  });
  const facts = [h("bdi", live.workspace), live.owner && h("span", "shared by ", h("bdi", live.owner)), detail];
  const inspector = h(".inspector", stack.element, locals.element, breakpoints.element);
  const bench = h(".bench", source.element, inspector, output.element, timeline.element);
  const title = h("span", live.target);
  fill(main, top(id, title, state, facts, links), exception, bench);

  let last = null;
  const show = (picture) => {
    const { stop } = picture;
    const hasMoved = !last || last.stop?.id !== stop?.id || last.state !== picture.state || last.run !== picture.run;
    const word = picture.is_closed ? "ended" : picture.state;
    fill(state, status(word));
    fill(detail, detailOf(picture));
    if (picture.target !== last?.target) fill(title, picture.target);
    if (hasMoved) fill(exception, stop?.exception && h("pre.exception", { tabindex: 0, role: "alert" }, stop.exception));
    breakpoints.show(picture.breakpoints);
    source.update(picture);
    output.update(picture);
    if (hasMoved) {
      announce(stop?.place ? `Paused at ${stop.place.file}, line ${stop.place.line}` : `The program is ${word}`);
      stack.show(stop, picture.state);
      if (!stop) locals.clear();
      if (!stop && !picture.is_closed) recordingLinks(links, id, signal).catch(shownIn(links));
    } else if (picture.values_revision !== last.values_revision) {
      locals.refresh();
    }
    last = picture;
  };

  const watch = async () => {
    let picture = await ask("watch", { revision: last?.revision, wait_seconds: 20 });
    const deadline = performance.now() / 1000 + STEP_SECONDS;
    for (let left; last?.stop && picture.state === "running" && (left = deadline - performance.now() / 1000) > 0; ) {
      picture = await ask("watch", { revision: picture.revision, wait_seconds: left });
    }
    if (picture.revision !== last?.revision) show(picture);
    return !picture.is_closed;
  };
  let revision;
  const follow = async () => {
    const read = await ask("look_at_timeline", { revision });
    revision = read.revision;
    if (read.moments) timeline.show(read);
  };
  try {
    await Promise.race([keep(watch, PACE_SECONDS, signal), keep(follow, 1, signal), keep(output.follow, 0.25, signal)]);
  } catch (problem) {
    if (problem.status !== 404) throw problem;
  }
  // It has ended, or is no longer shared: what there is to see of it now is another page.
  context.reload();
}
