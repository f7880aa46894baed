"""The service's messages advise an agent. This leaves out the advice that a person cannot follow."""

import re

from broker.tools.registry import TOOLS

_FOR_PEOPLE = {
    "it had no `record`, or that has expired": "it was not recorded, or that has expired",
    "End one with stop_debugging:": "Have your agent end one, or let one expire:",
    "Write it as a reply does": "Write it as the page shows it",
    "Record the run again": "Have the run recorded again",
}
_TOOLS = "|".join(name for name in TOOLS if "_" in name)
_ARGUMENTS = "record|repeat|function|variable|value|start|session|other|call|calls|file|timeout_seconds"
_ADVICE = re.compile(rf"\b({_TOOLS})\b|\b[Cc]all (pause|resume|attach)\b|`({_ARGUMENTS})`")
# A sentence or a clause, with the mark that ends it.
_CLAUSE = re.compile(r"(.+?)(\.\s+|; |\.?\Z|\n)", re.DOTALL)
# A fact, and then what may be advice.
_TAIL = re.compile(r"(.+?)(: |, (?:so|and|or) )(.+)", re.DOTALL)


def for_people(text: str) -> str:
    for theirs, ours in _FOR_PEOPLE.items():
        text = text.replace(theirs, ours)
    if not _ADVICE.search(text):
        return text
    kept = ""
    for clause, ending in _CLAUSE.findall(text):
        if not _ADVICE.search(clause):
            kept += clause + ending
        elif (split := _TAIL.fullmatch(clause)) and not _ADVICE.search(split[1]):
            kept += split[1] + ending
        elif kept.endswith("; "):
            kept = kept[:-2] + ending
    return kept.rstrip("; \n") or text
