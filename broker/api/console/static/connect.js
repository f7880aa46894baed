// How to point an agent at this broker.

import { getPatiently, latest } from "./api.js";
import { fill, h } from "./dom.js";
import { field, heading, navigate, select, shownIn, snippet } from "./parts.js";

const step = (title, ...children) => h("li", h("h2", title), children);

function steps(client, variable, me) {
  const source = me.role === "admin" ? h("a", { href: "#/tokens" }, "make it a token") : "ask an admin for another token";
  const token = h(
    "p",
    "With your own token, its sessions appear here at once. For the audit log to tell it from you, ",
    source,
    " and have it share its sessions with ",
    h("code", me.name),
    ".",
  );
  const byHand = client.is_relayed
    ? ["Or add this to ", h("code", client.file), ", and give its command ", h("code", variable), ":"]
    : ["Or add this to ", h("code", client.file), ":"];
  const configuration = snippet(client.configuration, "the configuration");
  return h(
    "ol.steps",
    step("Give it a token", token, client.command && snippet(`export ${variable}=YOUR_TOKEN`, "the variable")),
    client.command
      ? step("Register the broker", h("p", "In your project's folder, with debug-broker installed:"), snippet(client.command, "the command"), h("p", byHand), configuration)
      : step("Register the broker", h("p", "Add this to its MCP settings. It will hold the token, so keep it out of git."), configuration),
    step("Restart it, and ask", snippet("Use debug-broker to find out why this test fails.", "the prompt"), h("p", "Then watch it under ", h("a", { href: "#/sessions" }, "Sessions"), ".")),
  );
}

export async function connectPage(main, { me, query, signal }) {
  let [name, dialect] = [query.get("client"), query.get("dialect") ?? "native"];
  const read = (until) => getPatiently(`console/clients?${new URLSearchParams({ dialect })}`, until);
  let known = await read(signal);
  const [guide, turn] = [h(".card"), latest(signal)];
  const draw = () => {
    const client = known.clients.find((candidate) => candidate.name === name);
    navigate(["connect"], { client: name, dialect: dialect !== "native" && dialect });
    fill(guide, steps(client, known.token_variable, me));
  };
  if (!known.clients.some((candidate) => candidate.name === name)) name = known.clients[0].name;
  const choice = (client) => {
    const onchange = () => ((name = client.name), draw());
    return h("label", h("input.unseen", { type: "radio", name: "client", checked: client.name === name, onchange }), client.title);
  };
  const onchange = ({ target }) => {
    dialect = target.value;
    read(turn()).then((found) => ((known = found), draw()), shownIn(guide));
  };
  const side = h(
    ".side",
    h(".choices", { role: "radiogroup", "aria-label": "Client" }, known.clients.map(choice)),
    field("Tool names", select({ onchange }, known.dialects, dialect)),
  );
  fill(main, h(".page", heading("Connect your agent", ["This broker is at ", h("code", known.url)]), h(".connect", side, guide)));
  draw();
}
