"""Whether a value differs from run to run by itself."""

import re
from collections import deque

from broker.recording.flow import Flow, Value
from broker.recording.model import Event
from broker.recording.sites import Kind

# Addresses, Java's ids of objects, and temporary paths, which a library may make out of sight.
_ARBITRARY = re.compile(r"""0x[0-9a-fA-F]{9,16}\b|(?<=\w@)[0-9a-f]{5,8}\b|/(tmp|var/folders)/[^\s'",)]*""")
_MOST_FOLLOWED = 30
_MOST_CHANGES = 4


def without_arbitrary(text: str) -> str:
    return _ARBITRARY.sub("*", text)


def varies_with(flow: Flow, value: Value) -> str | None:
    """What the value was computed from that varies by itself, such as the clock, if there is such a thing."""
    pending, seen = deque([value]), {value.event}
    for _ in range(_MOST_FOLLOWED):
        if not pending:
            break
        chain = flow.chain(pending.popleft())
        made, use = chain[0], flow.use_of(chain[0].event)
        source = flow.source_of(made)
        inputs = list(flow.inputs(source, use)) if use and made.event.site.kind != Kind.READ else []
        if cause := next((given for given in inputs if isinstance(given, str)), None):
            return cause
        for given in [*inputs, *_changes(flow, chain[-1])]:
            if isinstance(given, Event) and given not in seen:
                seen.add(given)
                pending.append(Value(given))
    return None


def _changes(flow: Flow, value: Value) -> list[Event]:
    event = value.event
    if value.parts or not event.identity:
        return []
    return list(event.call.recording.events(flow.objects.writes(event.identity, event.row)[-_MOST_CHANGES:]))
