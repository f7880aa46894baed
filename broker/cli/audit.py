"""`debug-broker audit …`"""

import json

import typer

from broker.cli.local import installation

app = typer.Typer(help="Read and check the audit log.", no_args_is_help=True)


@app.command()
def export() -> None:
    """Print every record as JSON Lines."""
    for record in installation(create=False).chain.export():
        print(json.dumps(record, default=repr))


@app.command()
def verify() -> None:
    """Check the hash chain. Exits 1, naming the first bad record, if it is broken."""
    verdict = installation(create=False).chain.verify()
    if verdict.problem:
        print(f"BROKEN: {verdict.problem}. The {verdict.records} records before it are intact.")
        raise typer.Exit(1)
    print(f"OK: {verdict.records} records, head {verdict.head.hash}")
