"""Masks a recording's secrets before it is stored, including uses from before a secret was recognised."""

import re
from collections.abc import Callable
from functools import cache

from broker.recording.model import YIELD, Change, Recording
from broker.redaction.names import Hint, path_hint
from broker.redaction.redactor import Redactor

# Such values are most of a recording, and are not worth searching for secrets.
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_HARMLESS = re.compile(r"True|False|None|true|false|null|nil|undefined|\[\]|\{\}")


def redact(recording: Recording, redactor: Redactor, clean: Callable[[str], str]) -> None:
    """`clean` is applied to every text first."""

    hint = cache(path_hint)

    @cache
    def value(path: str, text: str) -> str:
        is_harmless = _HARMLESS.fullmatch(text) or (_NUMBER.fullmatch(text) and hint(path) is not Hint.STRONG)
        return text if is_harmless else redactor.mask_value(path, clean(text))

    @cache
    def again(_: str, text: str) -> str:
        return redactor.mask_known(text)

    _rewrite(recording, value)
    for lines in recording.source.values():
        lines.update({line: redactor.mask(clean(code), code=True) for line, code in lines.items()})
    if redactor.knows_secrets:
        _rewrite(recording, again)
        for lines in recording.source.values():
            lines.update({line: again("", code) for line, code in lines.items()})


def _rewrite(recording: Recording, mask: Callable[[str, str], str]) -> None:
    def path(given: str) -> str:
        return mask("", given) if "'" in given or '"' in given else given

    for call in recording.calls:
        # What `read_password` returns is as secret as a variable of that name.
        name = call.function.name
        call.arguments = [(argument, mask(argument, text)) for argument, text in call.arguments]
        call.result = call.result and mask(name if call.outcome == "returned" else "", call.result)
        call.thread = call.thread and mask("", call.thread)
        for step in call.steps:
            step.error = step.error and mask("", step.error)
            step.changes = [
                Change(order, path(changed), mask(name if changed == YIELD else changed, text))
                for order, changed, text in step.changes
            ]
