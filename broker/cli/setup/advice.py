"""What the user must still do for a registration to work."""

import shutil

from broker.cli import saved_variables
from broker.cli.setup.entries import Registration
from broker.clients.catalog import TOKEN_VARIABLE
from broker.clients.choices import Via
from broker.clients.entries import NAME


def advice_for(registration: Registration) -> tuple[str, ...]:
    client, target = registration.client, registration.target
    advice = []
    if client.asks_for_trust:
        advice.append(f"When {client.title} asks, trust the folder and the server.")
    if registration.via is Via.HTTP:
        advice.append(
            f"Export {TOKEN_VARIABLE} in your shell's profile; `debug-broker token create NAME` makes one."
            if not target.is_token_exported
            else f"Keep {TOKEN_VARIABLE} exported, as in your shell's profile: the files only refer to it."
        )
        advice.append(f"Keep a broker running at {target.url}.")
        if client.is_graphical:
            advice.append("Start your editor from that shell, or run this again with --via connect.")
        return tuple(advice)
    if target.is_given and not target.is_token_found:
        advice.append(f"No token is saved for {target.url}. Run this again with {TOKEN_VARIABLE} set.")
    if registration.is_shared and (client.is_graphical or not shutil.which(NAME)):
        advice.append(
            f"Put {NAME} on each client's PATH: a file in a repository does not name its full path."
        )
    names = ", ".join(name for name in target.places if name not in saved_variables.ENGINE)
    if registration.is_shared and names:
        advice.append(f"Give each client {names}, which a file in a repository does not hold.")
    return tuple(advice)
