// The shell: who is signed in, and which page the address names.

import { KEY, Problem, ask, get, storedKey } from "./api.js";
import { auditPage } from "./audit.js";
import { connectPage } from "./connect.js";
import { fill, h, icon, plain } from "./dom.js";
import { explainPage } from "./explain.js";
import { explanationPage } from "./explanation.js";
import { recordingsPage, sessionsPage } from "./lists.js";
import { empty, loading, prose, shownIn } from "./parts.js";
import { recordingPage } from "./recording.js";
import { sessionPage } from "./session.js";
import { brand, signInPage } from "./sign-in.js";
import { tokensPage } from "./tokens.js";

// A section's title, its page, and the page for one of its items.
const SECTIONS = new Map([
  ["sessions", ["Sessions", sessionsPage, sessionPage]],
  ["explain", ["Explain", explainPage, explanationPage]],
  ["recordings", ["Recordings", recordingsPage, recordingPage]],
  ["audit", ["Audit", auditPage]],
  ["tokens", ["Tokens", tokensPage]],
  ["connect", ["Connect", connectPage]],
]);

const RETRY_MS = 3000;

const root = h(".app");
const banner = h(".banner", { role: "status" });
let me = null;
let leaving = new AbortController();
// For a page that follows a change of its address's query without being drawn anew.
let staying = null;

function toggleTheme() {
  const { dataset } = document.documentElement;
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (dataset.theme || usual) === "dark" ? "light" : "dark";
  // Choosing the system's own theme goes back to following it.
  dataset.theme = wanted === usual ? "" : wanted;
  localStorage.setItem("theme", dataset.theme);
}

function signedOut(why) {
  localStorage.removeItem(KEY);
  me = null;
  show({ why });
}

function bar(current, main) {
  const link = ([name, [title]]) => h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, title);
  const signOut = () => ask("POST", "console/sign-out").then(() => signedOut("You are signed out."), shownIn(banner));
  return h(
    "header.bar",
    h("button.skip", { onclick: () => main.focus() }, "Skip to the page"),
    h("a.home", { href: "#/sessions" }, brand()),
    h("nav", { "aria-label": "Pages" }, [...SECTIONS].map(link)),
    h(
      ".account",
      h("span.who", h("bdi", me.name), me.role !== me.name && h("span.tag", me.role), me.inspection === "strict" && h("span.tag", "strict")),
      h("button.quiet.square", { onclick: toggleTheme, "aria-label": "Switch between light and dark", title: "Light or dark" }, icon("theme")),
      h("button.quiet", { onclick: signOut }, "Sign out"),
    ),
  );
}

function place() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/);
  const [section, id] = path.split("/");
  try {
    return { section: section || "sessions", id: id && decodeURIComponent(id), query: new URLSearchParams(query) };
  } catch {
    return { section: "" };
  }
}

function failure(problem) {
  const title = { 403: "Not for your role", 404: "Not found" }[problem.status] ?? "This did not load";
  const next = h(".actions", h("button", { onclick: () => show() }, "Try again"), h("a.button", { href: "#/sessions" }, "Go to sessions"));
  return h(".page", { role: "alert" }, empty("warning", title, h("p", prose(problem.message)), next));
}

async function show({ why, takesFocus } = {}) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const { section, id, query } = place();
  const main = h("main", { tabindex: -1 }, loading());
  const entitle = (title) => (document.title = `${plain(title)} · debug-broker`);
  fill(banner);
  staying = null;
  if (section === "link" || !storedKey()) {
    entitle("Sign in");
    fill(root, main);
    signInPage(main, section === "link" && id, why, () => ((me = null), show({ takesFocus: true })));
    return;
  }
  try {
    if (!me) fill(root, main);
    me ??= await get("whoami", signal);
    fill(root, bar(section, main), banner, main);
    if (takesFocus) main.focus({ preventScroll: true });
    const [title, list, item] = SECTIONS.get(section) ?? ["Not found"];
    const page = id ? item : list;
    entitle(id || title);
    if (!page) throw new Problem(404, "not_found", "The console has no page at this address.");
    const onAddress = (own, follow) => (staying = { section, id: own, follow });
    await page(main, { me, id, query, signal, entitle, onAddress, reload: show });
  } catch (problem) {
    if (signal.aborted) return;
    leaving.abort();
    staying = null;
    fill(main, failure(problem));
    const failed = leaving;
    if (problem.isPassing) setTimeout(() => leaving === failed && show(), RETRY_MS);
    if (!(problem instanceof Problem)) throw problem;
  }
}

addEventListener("hashchange", () => {
  const { section, id, query } = place();
  if (staying?.section === section && staying.id === id) staying.follow(query);
  else show({ takesFocus: true });
});
addEventListener("signed-out", ({ detail }) => signedOut(detail || "This sign-in has ended. Sign in again."));
addEventListener("outage", ({ detail }) => fill(banner, detail && h("p", icon("warning"), prose(detail.message), " Trying again…")));
// Another tab has signed in or out.
addEventListener("storage", ({ key }) => {
  if (key !== KEY && key !== null) return;
  me = null;
  show();
});
document.body.replaceChildren(root, h(".unseen", { id: "announcements", "aria-live": "polite" }));
show();
