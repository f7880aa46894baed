// A tree that loads as it is opened, and follows the ARIA pattern: one tab stop, and arrow keys.
//
// A node is { key, content, children?, instead?, choose?, trace? }. `children` and `instead` give promises of nodes:
// those beneath it, or those that take its place, as for "50 more". `trace` takes a click on its value.

import { Problem } from "./api.js";
import { fill, h, icon, scrollWithin } from "./dom.js";

// A pointer that moves further than this between press and release is selecting text.
const DRAG_PIXELS = 4;

export class Tree {
  #nodes = new WeakMap();
  // What was open is opened again when the tree is shown anew.
  #opened = new Set();
  #pressed = null;

  constructor(label) {
    this.element = h(".tree", {
      role: "tree",
      "aria-label": label,
      onmousedown: (event) => this.#press(event),
      onclick: (event) => this.#click(event),
      onkeydown: (event) => this.#key(event),
      onkeyup: (event) => this.#showWhole(event.target),
      onfocusin: (event) => this.#mark(event.target),
    });
  }

  /** The focus goes back to the item that last had it. */
  async show(nodes, takesFocus = false) {
    const last = this.element.querySelector("[tabindex='0']");
    const key = (takesFocus || this.element.contains(document.activeElement)) && this.#nodes.get(last)?.key;
    const items = nodes.map((node) => this.#item(node, 1));
    fill(this.element, items);
    this.#mark(items[0]);
    if (key) (this.find(key) ?? items[0])?.focus({ preventScroll: true });
    await this.#reopen(items);
    if (key && this.element.contains(document.activeElement)) this.find(key)?.focus({ preventScroll: true });
  }

  find(key) {
    return [...this.element.children].find((child) => this.#nodes.get(child).key === key);
  }

  /** `load` stands in for the node's own `children`, and replaces any that are shown. */
  async open(item, load) {
    const node = this.#nodes.get(item);
    if (!node.children || (item.ariaExpanded === "true" && !load)) return;
    this.#close(item);
    item.ariaExpanded = "true";
    this.#opened.add(node.key);
    const turn = (node.turn = {});
    const items = await this.#load(item, load ?? node.children, Number(item.ariaLevel) + 1);
    if (node.turn !== turn || !item.isConnected) return;
    item.after(...items);
    await this.#reopen(items);
  }

  select(item) {
    this.element.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", "false");
    item.ariaSelected = "true";
    this.#mark(item);
    scrollWithin(this.element.parentElement, item);
  }

  #item(node, level) {
    const attributes = {
      role: "treeitem",
      tabindex: -1,
      "aria-level": level,
      "aria-expanded": node.children && "false",
      "aria-selected": node.choose && "false",
    };
    const item = h(".item", attributes, h("span.twisty", node.children && icon("chevron")), node.content);
    item.style.setProperty("--level", Math.min(level - 1, 24));
    this.#nodes.set(item, node);
    return item;
  }

  async #load(item, load, level) {
    item.ariaBusy = "true";
    try {
      return (await load()).map((node) => this.#item(node, level));
    } catch (problem) {
      if (problem.name === "AbortError") return [];
      if (!(problem instanceof Problem)) throw problem;
      return [this.#item({ content: h("span.failure", problem.message), instead: load }, level)];
    } finally {
      item.ariaBusy = null;
    }
  }

  async #reopen(items) {
    for (const item of items) {
      if (item.isConnected && this.#opened.has(this.#nodes.get(item).key)) await this.open(item);
    }
  }

  #close(item) {
    const node = this.#nodes.get(item);
    node.turn = null;
    this.#opened.delete(node.key);
    item.ariaExpanded = "false";
    while (Number(item.nextSibling?.ariaLevel) > Number(item.ariaLevel)) item.nextSibling.remove();
    if (!this.element.querySelector("[tabindex='0']")) this.#mark(item);
  }

  #toggle(item) {
    if (item.ariaExpanded === "true") this.#close(item);
    else this.open(item);
  }

  async #activate(item) {
    const node = this.#nodes.get(item);
    if (node.choose) {
      node.choose();
      this.open(item);
    } else if (node.instead && !item.ariaBusy) {
      const items = await this.#load(item, node.instead, Number(item.ariaLevel));
      const next = items[0] ?? item.previousSibling;
      item.after(...items);
      if (document.activeElement === item) next?.focus();
      item.remove();
    } else if (node.children) {
      this.#toggle(item);
    }
  }

  #mark(item) {
    this.element.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
    item?.setAttribute("tabindex", 0);
  }

  /** A long value wraps. Not on focus, which comes with the press, and would move the rows before the release. */
  #showWhole(item) {
    this.element.querySelector(".whole")?.classList.remove("whole");
    item.classList.add("whole");
  }

  #press(event) {
    this.#pressed = event;
    // A quick second click would select a word.
    if (event.detail > 1) event.preventDefault();
  }

  #click({ target, clientX, clientY, detail }) {
    const item = target.closest(".item");
    const distance = detail && this.#pressed ? Math.hypot(clientX - this.#pressed.clientX, clientY - this.#pressed.clientY) : 0;
    if (!item || (distance > DRAG_PIXELS && !getSelection().isCollapsed)) return;
    const { trace } = this.#nodes.get(item);
    if (trace && target.closest(".value")) trace();
    else if (target.closest(".twisty") && item.ariaExpanded) this.#toggle(item);
    else this.#activate(item);
    // A row that opens shows its parts, and stays as high, so that the rows below it do not move twice.
    if (!item.ariaExpanded) item.classList.toggle("whole");
  }

  #key(event) {
    const item = event.target;
    const isOpen = item.ariaExpanded === "true";
    const parent = () => {
      let above = item;
      while (above && Number(above.ariaLevel) >= Number(item.ariaLevel)) above = above.previousSibling;
      return above;
    };
    const act = {
      ArrowDown: () => item.nextSibling?.focus(),
      ArrowUp: () => item.previousSibling?.focus(),
      ArrowRight: () => (isOpen ? item.nextSibling?.focus() : this.open(item)),
      ArrowLeft: () => (isOpen ? this.#close(item) : parent()?.focus()),
      Home: () => this.element.firstChild.focus(),
      End: () => this.element.lastChild.focus(),
      Enter: () => (this.#nodes.get(item).trace || (() => this.#activate(item)))(),
      " ": () => this.#activate(item),
    }[event.key];
    if (!act || event.shiftKey || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    act();
  }
}
