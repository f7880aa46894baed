// Pieces that several pages use.

import { Problem } from "./api.js";
import { fill, h, icon } from "./dom.js";

let ids = 0;
export const newId = () => `id${++ids}`;

export const announce = (text) => fill(document.getElementById("announcements"), text);

export function address(parts, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  const path = parts.map((part) => encodeURIComponent(part).replaceAll("%3A", ":")).join("/");
  return `#/${path}${search && "?"}${search}`;
}

// The address changes a moment before the page is told, and must not be written over meanwhile.
let heardOf = location.hash;
addEventListener("hashchange", () => (heardOf = location.hash));

/** Puts a page's state in the address. With `isNew`, the browser's Back returns to the state before. */
export function navigate(parts, query, isNew = false) {
  const next = address(parts, query);
  if (location.hash !== heardOf || location.hash === next) return;
  history[isNew ? "pushState" : "replaceState"](null, "", next);
  heardOf = location.hash;
}

/** The broker's messages put code in backticks. */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

/** A long name or path, which wraps between its words. */
export const breakable = (text) => text.split(/(?<=[_/]|::)/).map((part) => [part, h("wbr")]);

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function span(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([length]) => seconds >= length) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

export function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

const TONES = {
  paused: "warn", running: "good", starting: "info", failed: "bad",
  active: "good", ok: "good", error: "bad", refused: "bad", timeout: "warn", unknown: "warn",
  explaining: "info", passed: "good", hangs: "bad", "set-up failed": "bad", "not explained": "bad",
};
export const status = (word) => h(`span.status.${Object.hasOwn(TONES, word) ? TONES[word] : "calm"}`, word);

/** A picture's detail is written to follow its state, and here it stands alone. */
export const detailOf = ({ state, detail }) =>
  state === "exited" && detail ? `exited ${detail}` : detail?.replace(/^step$/, "after a step");

export const note = (...children) => h("p.note", children);
export const loading = () => h("p.note.loading", { role: "status" }, "Loading…");

export function empty(symbol, title, ...children) {
  return h(".state", h(".emblem", icon(symbol)), h("h2", title), children);
}

export function alertOf(problem) {
  return h("p.alert", { role: "alert" }, icon("warning"), h("span", prose(problem.message)));
}

/** A handler for a failed promise, which says why in `element`. A bug is left to surface as one. */
export const shownIn = (element) => (problem) => {
  if (problem.name === "AbortError") return;
  if (!(problem instanceof Problem)) throw problem;
  fill(element, alertOf(problem));
};

export function heading(title, lead, ...actions) {
  return h("header.heading", h("", h("h1", title), h("p", lead)), h(".actions", actions));
}

export function panel(name, title, body, ...extras) {
  const id = newId();
  const header = h("header", h("h2", { id }, title), extras);
  return h(`section.panel.${name}`, { "aria-labelledby": id }, header, body);
}

export function table(label, columns, body) {
  const head = h("thead", h("tr", columns.map((column) => h("th", { scope: "col" }, column))));
  return h(".card.scrolls", h("table", { "aria-label": label }, head, body));
}

export const unseen = (text) => h("span.unseen", text);

export const field = (label, control) => h("label.field", h("span", label), control);

/** Each option is a value, or a value and its label. */
export function select(attributes, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const option = ([value, label]) =>
    Object.assign(h("option", { selected: value === chosen }, label), { value });
  return h("select", attributes, pairs.map(option));
}

export function snippet(text, label) {
  const code = h("pre", { tabindex: 0, role: "group", "aria-label": label }, text);
  const button = h("button.quiet.square", { type: "button", "aria-label": `Copy ${label}`, title: "Copy" }, icon("copy"));
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      announce("Copied");
      fill(button, icon("check"));
      setTimeout(() => fill(button, icon("copy")), 1500);
    } catch {
      // There is no clipboard on plain HTTP beyond localhost.
      getSelection().selectAllChildren(code);
      announce("Selected, for you to copy");
    }
  });
  return h(".snippet", code, button);
}

/** A modal, which `act` fills anew or closes. What `act` throws is shown in it. */
export function dialog(title, body, action, act) {
  const [id, trouble] = [newId(), h("")];
  const cancel = act && h("button", { type: "button", onclick: () => element.close() }, "Cancel");
  const form = h("form", h("h2", { id }, title), body, trouble, h("footer", cancel, action));
  const element = h("dialog", { "aria-labelledby": id, onclose: () => element.remove() }, form);
  let isBusy = false;
  form.addEventListener("input", () => fill(trouble));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    fill(trouble);
    try {
      await (act ?? (() => element.close()))(new FormData(form), () => element.close());
    } catch (problem) {
      shownIn(trouble)(problem);
    }
    isBusy = false;
  });
  document.querySelector("main").append(element);
  element.showModal();
}

/** A line of source, from the broker's tokens. */
export const coloured = (tokens) => tokens.map(([kind, text]) => (kind ? h(`span.t-${kind}`, text) : text));

/** A value's preview, coloured if it is plainly a string or a number. */
export function value(text) {
  const isConstant = /^(-?\d[\w.+-]*|true|false|null|nil|none|undefined)$/i.test(text);
  return h(`bdi.value${/^[a-z]?["'`]/.test(text) ? ".t-string" : isConstant ? ".t-number" : ""}`, text);
}
