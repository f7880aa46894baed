// One call of a recording, line by line, with what each line changed.

import { fill, h, icon, scrollWithin } from "./dom.js";
import { coloured, count, loading, note, panel, shownIn } from "./parts.js";
import { binding, ending, keyOf, nameOf, named } from "./recorded.js";

const PAGE = 200;

/** `on` has what to do for a `call`, a `moment`, a `history` and an `origin`. */
export function statementsPane(ask, on) {
  const [body, place] = [h(".body", { tabindex: 0, role: "group", "aria-label": "Lines of the call" }, loading()), h("bdi.dim.mono")];
  const callLink = (call, content) => h("button.inline", { onclick: () => (body.focus({ preventScroll: true }), on.call(call)) }, content);
  const traced = (call, at, of) => (variable) =>
    binding(variable, { onName: () => on.history(variable.name, call), onValue: () => on.origin(variable.name, at, of) });

  function statement(call, { row, callees, total_callees: total, follows_cut: isCut }, tokens) {
    const effects = h(
      ".effects",
      callees.map((callee) => h(".called", callLink(callee, nameOf(callee)), ending(callee))),
      total > callees.length && h(".dim", `${count(total - callees.length, "more call")}, in the tree`),
      row.values.map(traced(call, row.at, "made")),
      row.error && h("bdi.failure", row.error),
    );
    const number = h("button.inline.number", { onclick: () => on.moment(row.at), tabindex: -1, title: "Go to this moment" }, row.line);
    const element = h(".statement", { class: row.error && "failed", "data-at": row.at }, number, h("code", coloured(tokens)), effects);
    return [isCut && note("Lines were cut from the recording here."), element];
  }

  function more(call, lines, words, start, side) {
    const trouble = h("");
    const onclick = async () => {
      button.disabled = true;
      fill(trouble);
      await ask("look_at_lines", { ...named(call), start }).then((page) => {
        if (whole.isConnected) body.focus({ preventScroll: true });
        whole.replaceWith(h("", statements(page, side)));
      }, shownIn(trouble));
      button.disabled = false;
    };
    const button = h("button.quiet.more", { onclick }, `${count(lines, `${words} line`)}…`);
    const whole = h("", button, trouble);
    return lines > 0 && whole;
  }

  function statements(page, side) {
    const [call, end] = [page.heading, page.start + page.statements.length];
    return [
      side !== "down" && more(call, page.start, "earlier", page.start - PAGE, "up"),
      page.statements.map((row, index) => statement(call, row, page.tokens[index])),
      side !== "up" && more(call, page.total - end, "more", end, "down"),
    ];
  }

  return {
    element: panel("statements", "Lines", body, place),
    fail: shownIn(body),
    /** Shows the page of a call that has its statement number `index`, and returns that page. */
    async show(wanted, index, until) {
      const page = await ask("look_at_lines", { ...named(wanted), start: index - (index % PAGE) }, until);
      const call = page.heading;
      const trail = page.path.slice(0, -1).slice(-4).map((caller) => [callLink(caller, keyOf(caller)), icon("chevron")]);
      const summary = h(
        ".summary",
        trail.length > 0 && h("nav.trail", { "aria-label": "Callers" }, trail),
        h("h3", nameOf(call), ending(call)),
        call.values.map(traced(call, call.at, 0)),
      );
      fill(place, `${call.file}:${call.line}`);
      fill(body, summary, page.total ? statements(page) : note("No line of this call was recorded."));
      body.scrollTop = 0;
      return page;
    },
    /** Returns whether that moment's statement is among those shown. */
    mark(at) {
      body.querySelector("[aria-current]")?.removeAttribute("aria-current");
      const row = body.querySelector(`[data-at="${at}"]`);
      row?.setAttribute("aria-current", "step");
      if (row) scrollWithin(body, row);
      return Boolean(row);
    },
  };
}
