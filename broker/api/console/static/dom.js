// Builds elements. A string only ever becomes a text node or an attribute's value.

// What would be invisible, or would reorder the text around it.
const HIDDEN = /((?![\n\t])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}])/u;
const MASKED = /(<redacted: possible secret>)/;

const codePoint = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

/** For an attribute or a title, which cannot hold elements. */
export const plain = (text) =>
  text.split(HIDDEN).map((part, index) => (index % 2 ? `[${codePoint(part)}]` : part)).join("");

function marked(className, text) {
  return Object.assign(document.createElement("span"), { className, textContent: text });
}

function* nodes(child) {
  if (Array.isArray(child)) {
    for (const nested of child) yield* nodes(nested);
  } else if (child instanceof Node) {
    yield child;
  } else if (child || child === 0) {
    for (const [index, part] of String(child).split(HIDDEN).entries()) {
      if (index % 2) yield marked("control", codePoint(part));
      else yield* part.split(MASKED).map((piece, at) => (at % 2 ? marked("masked", piece) : piece));
    }
  }
}

export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const node of nodes(children)) fragment.append(node);
  element.replaceChildren(fragment);
  return element;
}

/** h("a.button", { href, onclick }, ...children). The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value || value === 0) element.setAttribute(name, value === true ? "" : plain(String(value)));
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, children);
}

/** Like `fill`, but focus returns to the element with the same `data-key`, or else waits on the whole. */
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  fill(element, children);
  if (!focused) return;
  const same = element.querySelector(`[data-key="${CSS.escape(focused.dataset.key ?? "")}"]`);
  (same ?? element).focus({ preventScroll: true });
}

/** Brings an element into view in its pane. `scrollIntoView` would also move the page, away from the source. */
export function scrollWithin(pane, element) {
  const [outer, inner] = [pane.getBoundingClientRect(), element.getBoundingClientRect()];
  if (inner.top < outer.top) pane.scrollTop += inner.top - outer.top;
  else if (inner.bottom > outer.bottom) pane.scrollTop += Math.min(inner.bottom - outer.bottom, inner.top - outer.top);
}

const ICONS = {
  chevron: "M6 4l4 4-4 4",
  run: "M5 3.5v9l7.5-4.5z",
  move: "M2.5 9.5a5.5 5.5 0 0 1 10.4-2.5M13.5 3.5v4h-4M8 12.5v.01",
  onward: "M3.5 3.5v9M7 3.5v9L13.5 8z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  end: "M4 4h8v8H4z",
  breakpoint: "M8 4.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7z",
  code: "M3 4.5l3.5 3.5L3 11.5M8.5 11.5H13",
  read: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.3 10.3l3.2 3.2",
  people: "M8 2.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM3 13.5a5 4 0 0 1 10 0",
  refusal: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM4.2 4.2l7.6 7.6",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  copy: "M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3",
  check: "M3 8.5l3.2 3.2L13 4.8",
  shield: "M8 1.8l5 1.9v4c0 3-2 5.3-5 6.5-3-1.2-5-3.5-5-6.5v-4zM5.8 8l1.6 1.6 2.9-3",
  warning: "M8 2.3l6.2 11H1.8zM8 6.5v3M8 11.4v.01",
  download: "M8 2.5v8M4.7 7.5L8 10.8l3.3-3.3M3 13.5h10",
  tree: "M3 3h5M5 3v9h3M5 7.5h3M10.5 7.5H13M10.5 12H13",
  close: "M4 4l8 8M12 4l-8 8",
  cause: "M8 3.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM8 1.5v4M8 10.5v4M1.5 8h4M10.5 8h4",
  first: "M3.5 3.5v9M12.5 3.5v9L6 8z",
  last: "M12.5 3.5v9M3.5 3.5v9L10 8z",
  back: "M10 3.5L5.5 8l4.5 4.5",
  forward: "M6 3.5L10.5 8 6 12.5",
  over: "M2.5 9.5a5.5 5.5 0 0 1 10.4-2.5M13.5 3.5v4h-4M8 12.5v.01",
  back_over: "M13.5 9.5a5.5 5.5 0 0 0-10.4-2.5M2.5 3.5v4h4M8 12.5v.01",
  out: "M4 13V6h8.5M9.5 3l3 3-3 3",
  back_out: "M12 13V6H3.5M6.5 3l-3 3 3 3",
  failure: "M8 2.3l6.2 11H1.8zM8 6.5v3M8 11.4v.01",
};

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const icon = (name) =>
  svg("svg", { viewBox: "0 0 16 16", class: `icon icon-${name}`, "aria-hidden": "true" }, svg("path", { d: ICONS[name] ?? ICONS.code }));
