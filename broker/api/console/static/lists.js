// The sessions, live and ended, and the recordings.

import { get, keep, look } from "./api.js";
import { fill, h, refill } from "./dom.js";
import { address, breakable, detailOf, empty, heading, loading, shownIn, size, span, status, table, unseen } from "./parts.js";
import { time } from "./times.js";

/** Keeps a table current in `place`, and touches only the rows that have changed, so that no click is lost. */
function liveTable(place, { label, columns, read, row, nothing, seconds }, signal) {
  const body = h("tbody.linked");
  const whole = table(label, columns, body);
  const step = async () => {
    const rows = (await read()).map(row);
    const old = [...body.children];
    const keyOf = (row) => row.querySelector("a").href;
    if (rows.length !== old.length || rows.some((row, index) => keyOf(row) !== keyOf(old[index]))) refill(body, rows);
    else old.forEach((row, index) => update(row, rows[index]));
    const shown = rows.length ? whole : nothing;
    if (!shown?.isConnected) fill(place, shown);
  };
  return keep(step, seconds, signal);
}

function update(row, newer) {
  for (const [index, cell] of [...newer.cells].entries()) {
    if (!cell.isEqualNode(row.cells[index])) refill(row.cells[index], [...cell.childNodes]);
  }
}

const link = (section, id, text) => h("a.mono", { href: address([section, id]), "data-key": id }, breakable(text));
const owner = (name) => h("td", { "data-label": "Owner" }, name ? h("bdi", name) : h("span.dim", "you"));

function sessionRow({ session, state, target, workspace, idle_seconds: idle, picture, owner: name }) {
  const place = picture?.stop?.place;
  const where = place ? [h("span.mono", `${place.file}:${place.line}`), h(".dim.mono", place.function)] : h("span.dim", picture && detailOf(picture));
  return h(
    "tr",
    h("td", status(state)),
    h("td.wide", link("sessions", session, target), h(".dim.mono", session)),
    h("td.long", where),
    h("td", h("bdi", workspace)),
    owner(name),
    h("td.dim", idle < 60 ? "just now" : `${span(idle)} ago`),
  );
}

function endedRow({ session, program, workspace, owner: name, time: ended, reason }) {
  return h(
    "tr",
    h("td.wide", link("sessions", session, program ?? session), program && h(".dim.mono", session)),
    h("td.long.dim", reason),
    h("td", h("bdi", workspace)),
    owner(name),
    h("td.dim", time(ended)),
  );
}

function endedTable(place, signal) {
  const [list, trouble, title] = [h(""), h(""), h("h2", { hidden: true }, "Ended")];
  const more = h("button.older", { hidden: true, onclick: () => older().catch(shownIn(trouble)) }, "Show older sessions");
  // By id, so that a session that newer ones push off the first page stays in the list.
  const known = new Map();
  let [next, hasOlder] = [null, false];
  async function read(before) {
    const page = await look("look_at_ended", { before }, signal);
    for (const session of page.sessions) known.set(session.session, session);
    // The first page's `next` counts until older pages have been read.
    hasOlder ||= Boolean(before);
    if (before || !hasOlder) next = page.next;
    [more.hidden, title.hidden] = [!next, !known.size];
    return [...known.values()].sort((one, other) => other.time.localeCompare(one.time));
  }
  async function older() {
    fill(trouble);
    const rows = (await read(next)).map(endedRow);
    if (list.querySelector("tbody")) refill(list.querySelector("tbody"), rows);
  }
  place.append(title, list, h("", more), trouble);
  const columns = ["Program", "Why it ended", "Workspace", "Owner", "Ended"];
  return liveTable(list, { label: "Ended sessions", columns, read, row: endedRow, seconds: 4 }, signal);
}

export function sessionsPage(main, { signal }) {
  const nothing = empty(
    "run",
    "No live sessions",
    h("p", "One appears here as soon as an agent starts debugging under your name, or somebody shares theirs with you."),
    h(".actions", h("a.button.primary", { href: "#/explain" }, "Explain a failing test"), h("a.button", { href: "#/connect" }, "Connect your agent")),
  );
  const columns = ["State", "Program", "Where", "Workspace", "Owner", "Last used"];
  // The newest first. Not by state, or a row would jump away at each step.
  const read = async () => (await get("console/sessions", signal)).sessions.sort((one, other) => one.age_seconds - other.age_seconds);
  const place = h("", loading());
  const page = h(".page", heading("Sessions", "Yours, and those shared with you. Watching one does not disturb it."), place);
  fill(main, page);
  const live = { label: "Sessions", columns, read, row: sessionRow, nothing: h(".card", nothing), seconds: 2 };
  return Promise.all([liveTable(place, live, signal), endedTable(page, signal)]);
}

export const explanationLink = ({ id, program }) => link("explain", id, program ?? id);

function recordingRow({ id, program, verdict, workspace, created, bytes, owner: name }) {
  return h(
    "tr",
    h("td.wide", link("recordings", id, program ?? id), program && h(".dim.mono", id)),
    h("td", verdict && h("a.beside", { href: address(["explain", id]) }, "Explanation")),
    h("td", h("bdi", workspace)),
    owner(name),
    h("td", created ? time(created) : status("running")),
    h("td.dim", bytes && size(bytes)),
  );
}

export function recordingsPage(main, { signal }) {
  const advice = h("p", "Have a failing test explained, or ask your agent to record a run. Every call, line and value is then here to walk through.");
  const nothing = h(".card", empty("tree", "No recordings", advice, h("a.button.primary", { href: "#/explain" }, "Explain a failing test")));
  const columns = ["Program", unseen("Explanation"), "Workspace", "Owner", "Made", "Size"];
  const read = async () => (await look("look_at_recordings", {}, signal)).recordings;
  const place = h("", loading());
  fill(main, h(".page", heading("Recordings", "Whole runs, line by line. They outlast their sessions."), place));
  return liveTable(place, { label: "Recordings", columns, read, row: recordingRow, nothing, seconds: 4 }, signal);
}
