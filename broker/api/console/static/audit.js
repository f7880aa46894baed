// The audit log: search, export, and whether its chain holds.

import { Problem, getPatiently, latest, send } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { address, announce, count, dialog, empty, field, heading, loading, navigate, select, shownIn, snippet, status, table } from "./parts.js";
import { asTyped, time, withZone, zone } from "./times.js";

const FILTERS = ["text", "user", "session", "action", "outcome", "since", "until"];
const OUTCOMES = [["", "Any"], "sent", "ok", "error", "timeout", "unknown", "refused"];
const FAILURES = ["error", "timeout", "refused"];

// Verifying reads the whole log, so it is not done again at each visit.
let verdict;

function chain(signal) {
  const [mark, words] = [h(".emblem"), h(".words", { role: "status" })];
  const element = h("section.card.chain", { "aria-label": "Chain status" }, mark, words, h("button", { onclick: () => ((verdict = null), verify()) }, "Verify again"));
  const show = (tone, symbol, title, ...rest) => {
    element.dataset.tone = tone;
    fill(mark, icon(symbol));
    fill(words, h("strong", title), h("p.facts", rest));
  };
  async function verify() {
    show("", "shield", "Verifying the chain…", h("span", "Every record is being checked against its hash."));
    try {
      verdict ??= { ...(await getPatiently("audit/verify", signal)), at: new Date().toISOString() };
      const { records, head, problem, pruned, at } = verdict;
      const checked = h("span", "checked ", time(at));
      const end = h("span.mono", { title: `${head.seq}:${head.hash}` }, `head ${head.seq}:${head.hash.slice(0, 16)}…`);
      if (problem) show("bad", "warning", "The chain is broken", h("span", problem), checked);
      else show("good", "shield", "The chain is intact", h("span", count(records, "record")), pruned > 0 && h("span", `${pruned} older ones pruned`), end, checked);
    } catch (problem) {
      if (!signal.aborted) show("", "warning", "The chain could not be checked", h("span", problem.message));
    }
  }
  verify();
  return element;
}

function row(record) {
  const { seq, user, session, action, expression, detail } = record;
  const { outcome } = record.concluded ?? record;
  const pair = ([name, value]) =>
    value === true
      ? h("span.tag", name)
      : h("span", h("span.dim", `${name} `), h("bdi", typeof value === "string" ? value : JSON.stringify(value)));
  const details = detail?.constructor === Object ? Object.entries(detail) : [["detail", detail]];
  const whole = () => dialog(`Record ${seq}`, snippet(JSON.stringify(record, null, 2), "the record"), h("button.primary", "Close"));
  return h(
    "tr",
    { class: FAILURES.includes(outcome) && "failed" },
    h("td.mono", h("button.inline.dim", { onclick: whole, "aria-label": `Record ${seq}` }, seq)),
    h("td.dim", time(record.time)),
    h("td", user ? h("bdi", user) : h("span.dim", "–")),
    h("td.mono", session && h("a", { href: address(["audit"], { session }) }, session)),
    h("td.mono", action),
    h("td", status(outcome)),
    h("td.wide.mono", expression && h("pre.expression", expression), details.length > 0 && h(".pairs", details.map(pair))),
  );
}

export async function auditPage(main, { me, query, signal }) {
  const [results, trouble, turn] = [h(""), h(""), latest(signal)];
  const input = (name, placeholder, value = query.get(name)) => h("input", { name, placeholder, value, autocomplete: "off", spellcheck: "false" });
  const watching = h("input", { type: "checkbox", checked: query.has("watching"), onchange: () => search(true) });
  const form = h(
    "form.filters",
    { role: "search", onsubmit: (event) => (event.preventDefault(), search(true)) },
    field("Text", input("text", "In an expression or a detail")),
    field("User", input("user", "Anyone")),
    field("Session", input("session", "Any")),
    field("Action", input("action", "Any")),
    field("Outcome", select({ name: "outcome" }, OUTCOMES, query.get("outcome"))),
    field("Since", input("since", "2h, 7d, a date", asTyped(query.get("since")))),
    field("Until", input("until", "Now", asTyped(query.get("until"), true))),
    h("button.primary", "Search"),
    h("label.check", watching, "Include what the console and editors read by themselves"),
  );

  function filters() {
    const typed = Object.fromEntries(FILTERS.map((name) => [name, form.elements[name].value.trim()]));
    const asked = { ...typed, since: withZone(typed.since), until: withZone(typed.until, true), watching: watching.checked };
    return Object.fromEntries(Object.entries(asked).filter(([, value]) => value));
  }

  async function search(isNew) {
    const [asked, until, body] = [filters(), turn(), h("tbody")];
    const more = h("button.older", "Show older records");
    let before;
    const read = async () => {
      more.disabled = true;
      fill(trouble);
      const parameters = new URLSearchParams({ watching: false, ...asked, joined: true, ...(before && { before }) });
      const page = await getPatiently(`audit?${parameters}`, until).finally(() => (more.disabled = false));
      const rows = page.records.map(row);
      body.append(...rows);
      if (before) rows[0]?.querySelector("button").focus();
      more.hidden = !(before = page.next);
      announce(count(body.children.length, "record"));
    };
    more.addEventListener("click", () => read().catch(shownIn(trouble)));
    navigate(["audit"], asked, isNew);
    fill(results, loading());
    const columns = ["#", `Time (${zone()})`, "User", "Session", "Action", "Outcome", "Expression and detail"];
    const nothing = h(".card", empty("read", "No records match", h("p", "User, session and action must match exactly. Text may be any part.")));
    await read().then(() => fill(results, body.children.length ? [table("Audit records", columns, body), more] : nothing), shownIn(results));
  }

  async function save(format) {
    fill(trouble);
    const response = await send("GET", `audit/export?${new URLSearchParams({ watching: false, ...filters(), format })}`, { signal });
    const file = await response.blob().catch(() => {
      throw new Problem(0, "unreached", "The export broke off, and nothing was saved. Try again.");
    });
    const href = URL.createObjectURL(file);
    h("a", { href, download: `audit.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }

  const exporter = (format, label) =>
    h("button", { onclick: () => save(format).catch(shownIn(trouble)), "aria-label": `Export ${label}` }, icon("download"), label);
  const isAdmin = me.role === "admin";
  const lead = isAdmin ? "Every request to a debugger, and who made it." : "What you did, and what was done in your sessions.";
  const top = heading("Audit", lead, exporter("jsonl", "JSON Lines"), exporter("csv", "CSV"));
  fill(main, h(".page.broad.audit", top, isAdmin && chain(signal), form, trouble, results));
  await search();
}
