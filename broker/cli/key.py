"""`debug-broker key …`"""

import typer

from broker.errors import InvalidRequest

app = typer.Typer(help="Manage the broker's key.", no_args_is_help=True)


@app.command()
def rotate() -> None:
    """Replace the data folder's key, while the broker is stopped. All that is stored stays readable."""
    from broker.service.installation import Installation
    from broker.settings import load_settings

    settings = load_settings()
    if settings.key_file:
        raise InvalidRequest(
            f"The key is yours to replace, since BROKER_KEY_FILE names it. Stop every broker, rename it to "
            f"{settings.key_file}.previous, and put a new secret in its place. The next start rotates it."
        )
    verdict = Installation.with_new_key(settings).chain.verify()
    print("The key is replaced. Make a new backup, and sign in to the console again.")
    print(
        f"The audit log is BROKEN: {verdict.problem}."
        if verdict.problem
        else f"{verdict.records} audit records verify."
    )
    raise typer.Exit(3 if verdict.problem else 0)
