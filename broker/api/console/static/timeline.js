// What was done in a session, and by whom.

import { fill, h, icon } from "./dom.js";
import { following } from "./output.js";
import { loading, note, panel } from "./parts.js";
import { time } from "./times.js";

function item(moment, showsUser) {
  const { kind, title, subject, code, problem, type, times, user } = moment;
  const words = [h("span.title", title), subject && [" ", h("bdi.about", subject)], times > 1 && [" ", h("span.tag", `×${times}`)]];
  return h(
    `li.moment.is-${kind}`,
    { class: problem && "failed" },
    h("span.node", icon(kind)),
    h(
      ".what",
      h(".line", h("span", words), time(moment.time, "clock")),
      code && h("pre", code),
      (problem || type || showsUser) &&
        h("p.facts", showsUser && h("bdi", user), type && h("bdi.mono", `→ ${type}`), problem && h("span.failure", problem)),
    ),
  );
}

export function timelinePane(me) {
  const body = h(".body", { tabindex: 0, role: "group", "aria-label": "Timeline entries" }, loading());
  let shown;
  return {
    element: panel("timeline", "Timeline", body),
    show({ moments, is_cut: isCut }) {
      if (shown === (shown = JSON.stringify(moments))) return;
      // A name is given where the one who acts changes.
      let actor = me.name;
      const items = moments.map((moment) => item(moment, Boolean(moment.user) && actor !== (actor = moment.user)));
      const earlier = isCut && note("Earlier entries are in the audit log.");
      following(body, () => fill(body, items.length ? [earlier, h("ol", items)] : note("Nothing has been done yet.")));
    },
  };
}
