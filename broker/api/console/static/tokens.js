// Tokens: an admin lists, makes and revokes them, and anyone else sees what their own allows.

import { ask, getPatiently } from "./api.js";
import { fill, h } from "./dom.js";
import { announce, dialog, field, heading, loading, select, shownIn, snippet, status, table, unseen } from "./parts.js";
import { time, withZone } from "./times.js";

const ROLES = [["observer", "Observer: only reads"], ["developer", "Developer: debugs"], ["admin", "Admin: also manages tokens"]];
const COLUMNS = ["Name", "Role", "Workspaces", "Inspection", "Expires"];

function terms({ name, role, workspaces, inspection, expires }, isMine) {
  const usual = (word) => h("span.dim", word);
  return [
    h("th", { scope: "row" }, h("bdi", name), isMine && [" ", h("span.tag", "you")]),
    h("td", { "data-label": "Role" }, role ?? usual("from the issuer")),
    h("td.long", { "data-label": "Workspaces" }, workspaces ? h("bdi.mono", workspaces.join(", ") || "none") : usual("all")),
    h("td", { "data-label": "Inspection" }, inspection === "strict" ? inspection : usual(inspection)),
    h("td", { "data-label": "Expires" }, expires ? time(expires) : usual("never")),
  ];
}

function create(me, refresh) {
  const input = (name, more) => h("input", { name, autocomplete: "off", spellcheck: "false", ...more });
  const isStrict = me.inspection === "strict";
  const fields = [
    field("Name", input("name", { required: true, maxlength: 64, placeholder: "ci-agent" })),
    h(".pair", field("Role", select({ name: "role" }, ROLES, "developer")), field("Expires", input("expires", { placeholder: me.expires ? "With yours" : "Never, or 30d, or a date" }))),
    field("Workspaces", input("workspaces", { placeholder: me.workspaces ? "The same as yours" : "All, or such as shop, billing-*" })),
    h("label.check", input("strict", { type: "checkbox", checked: isStrict }), "Strict: show it no value unless it asks by name"),
  ];
  dialog("New token", fields, h("button.primary", "Create token"), async (form, close) => {
    const workspaces = form.get("workspaces").split(",").map((name) => name.trim()).filter(Boolean);
    const body = {
      name: form.get("name").trim(),
      role: form.get("role"),
      expires: withZone(form.get("expires").trim()) || null,
      workspaces: workspaces.length ? workspaces : null,
      inspection: form.has("strict") ? "strict" : "normal",
    };
    const made = await ask("POST", "tokens", { body });
    close();
    const advice = h("p", "Copy it now. The broker keeps only its hash, and cannot show it again.");
    dialog(["The token for ", h("bdi", made.name)], [advice, snippet(made.token, "the token")], h("button.primary", "Done"));
    await refresh();
  });
}

function revoke(name, isMine, refresh) {
  const warning = h("p", "It stops working at once, on open requests too. This cannot be undone.", isMine && " It is your own, so you will be signed out.");
  dialog(["Revoke the token of ", h("bdi", name), "?"], warning, h("button.danger", "Revoke"), async (_, close) => {
    await ask("DELETE", `tokens/${encodeURIComponent(name)}`);
    close();
    announce(`Revoked ${name}`);
    document.querySelector("main").focus();
    await refresh();
  });
}

export async function tokensPage(main, { me, signal }) {
  if (me.role !== "admin") {
    const top = heading("Tokens", "This is what yours allows. An admin can make others, and revoke them.");
    fill(main, h(".page", top, table("Your token", COLUMNS, h("tbody", h("tr", terms(me, true))))));
    return;
  }
  const list = h("", loading());
  const row = (token) => {
    const isActive = token.status === "active";
    const isMine = isActive && token.name === me.name;
    const onclick = () => revoke(token.name, isMine, refresh);
    return h(
      "tr",
      { class: !isActive && "spent" },
      terms(token, isMine),
      h("td.dim", { "data-label": "Created" }, time(token.created, "date")),
      h("td", status(token.status)),
      h("td.end", isActive && h("button.quiet.small", { onclick, "aria-label": `Revoke ${token.name}` }, "Revoke")),
    );
  };
  const show = ({ tokens }) => {
    const sorted = tokens.toReversed().sort((one, other) => (other.status === "active") - (one.status === "active"));
    fill(list, table("Tokens", [...COLUMNS, "Created", "Status", unseen("Actions")], h("tbody", sorted.map(row))));
  };
  const refresh = () => getPatiently("tokens", signal).then(show, shownIn(list));
  const button = h("button.primary", { onclick: () => create(me, refresh) }, "New token");
  fill(main, h(".page", heading("Tokens", "One for each person or agent, so that the audit log can tell them apart.", button), list));
  await refresh();
}
