"""Evaluation, plus what netcoredbg lacks: assignment, comparison with null or an enum, and `Length`."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Ask, Value
from broker.dap.codec import Message
from broker.languages.csharp.netcoredbg.values import StoredState

_LITERAL = re.compile(r"""@"(?:[^"]|"")*"|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*\'""")
_ASSIGNMENT = r"(?<![=!<>+\-*/%&|^?])[+\-*/%]?=(?![=>])"
_EQUALITY = r"[=!]=|\bis not(?= +null\b)|\bis(?= +null\b)"
_COMPARED_BY_NAME = re.compile(r"\bnull\b|[=!]=\s*[A-Z]\w*\.\w")
_CONSTANT = re.compile(r"null|[A-Z]\w*(\.\w+)+")
_MEMBER_AS_ARGUMENT = re.compile(r"(?<=[(\[,])\s*([^\W\d]\w*(?:\.\w+)+)\s*(?=[)\],])")
_UNSUPPORTED = re.compile(r"SyntaxKindNotImplementedException|^error: 0x8")
_LIMITS = (
    "netcoredbg evaluates members, indexers, operators, and calls whose arguments have the exact types. "
    "It has no lambdas, `new`, casts, `?:` or interpolation, "
    "and a type outside this namespace needs its full name."
)


@dataclass
class NetcoredbgState:
    pid: int | None = None
    # Whether the driver has had to rewrite an expression, which the adapter could not test as a condition.
    has_rewritten: bool = False


class Expressions(StoredState):
    state: NetcoredbgState

    async def evaluate(self, ask: Ask, frame: int, expression: str, timeout: float) -> Value:
        expression = expression.strip().rstrip(";")
        if _COMPARED_BY_NAME.search(expression) or ".Length" in expression:
            self.state.has_rewritten = True
        if assignment := _split(expression, _ASSIGNMENT):
            path, operator, value = assignment
            value = value if operator == "=" else f"{path} {operator[0]} ({value})"
            return replace(await self.assign(ask, frame, path, value, timeout), name="result")
        return await self.read(ask, frame, await _Evaluation(self, ask, frame, timeout).of(expression))

    async def assign(self, ask: Ask, frame: int, path: str, value: str, timeout: float) -> Value:
        evaluation = _Evaluation(self, ask, frame, timeout)
        try:
            await ask("setExpression", {"frameId": frame, "expression": path, "value": value}, timeout)
        except AdapterRefused as error:
            if not (indexed := re.fullmatch(r"(.+)\[([^\[\]]+)\]", path)) or "be assigned" not in str(error):
                raise _explained(error) from None
            await evaluation.of(f"{indexed[1]}.set_Item({indexed[2]}, {value})")
        # For a property, the answer above has the old value.
        return await self.read(ask, frame, await evaluation.of(path))


class _Evaluation:
    def __init__(self, reader: StoredState, ask: Ask, frame: int, timeout: float) -> None:
        self._reader, self._ask, self._frame, self._timeout = reader, ask, frame, timeout

    async def of(self, expression: str) -> Message:
        """Evaluate, and return the result as a DAP `Variable`."""
        if not _COMPARED_BY_NAME.search(_without_literals(expression)):
            return await self._by_adapter(expression)
        for operator, decisive in ((r"\|\|", "true"), ("&&", "false")):
            if parts := _split(expression, operator):
                left = await self.of(parts[0])
                return left if left["value"] == decisive else await self.of(parts[2])
        if (parts := _split(expression, _EQUALITY)) and _CONSTANT.fullmatch(parts[2]):
            return await self._compare(*parts)
        if group := re.fullmatch(r"(!?)\( *\)", _outline(expression)):
            inner = await self.of(expression[len(group[1]) + 1 : -1])
            return _truth(inner["value"] == "false") if group[1] else inner
        return await self._by_adapter(expression)

    async def _compare(self, left: str, operator: str, right: str) -> Message:
        constant = "null" if right == "null" else (await self._by_adapter(right))["value"]
        if not constant.isidentifier():  # neither null nor an enum's member
            return await self._by_adapter(f"{left} {operator} {right}")
        return _truth(((await self.of(left))["value"] == constant) == (operator in ("==", "is")))

    async def _with_lengths(self, expression: str) -> str:
        """Rewrite `.Length`: an array's is its number of children, and a string's is a getter call."""
        bare = _without_literals(expression)
        last = max((match.start() for match in re.finditer(r"\.Length\b(?!\s*\()", bare)), default=None)
        if last is None:
            return expression
        start, rest = _start_of_operand(bare, last), expression[last + len(".Length") :]
        owner: Message = {"type": "string"}
        # An operand that contains a call must be evaluated only once.
        if "(" not in bare[start:last]:
            with suppress(AdapterRefused):
                owner = await self._by_adapter(expression[start:last])
        if owner["type"].endswith("]") and owner["value"] != "null":
            return f"{await self._with_lengths(expression[:start])}{owner.get('namedVariables', 0)}{rest}"
        member = "get_Length()" if owner["type"] == "string" else "Length"
        return f"{await self._with_lengths(expression[:last])}.{member}{rest}"

    async def _refuse_enum(self, member: str) -> None:
        """Refuse an enum argument: netcoredbg passes a boxed enum by address, and gets a wrong result."""
        try:
            text = (await self._by_adapter(member))["value"]
        except AdapterRefused:
            return
        if text.isidentifier() and text not in ("true", "false", "null"):
            raise AdapterRefused(
                f"netcoredbg cannot pass the enum {member}. Use a local variable that holds it."
            )

    async def _by_adapter(self, expression: str) -> Message:
        for argument in _MEMBER_AS_ARGUMENT.findall(_without_literals(expression)):
            await self._refuse_enum(argument)
        arguments = {"expression": await self._with_lengths(expression), "frameId": self._frame}
        try:
            answer = await self._ask("evaluate", arguments, self._timeout)
        except AdapterRefused as error:
            raise _explained(error) from None
        result = {**answer, "name": "result", "value": "" if answer["type"] == "void" else answer["result"]}
        # What a call throws comes back as if it were its result.
        if (
            answer["type"].endswith("Exception")
            and answer["result"] != "null"
            and expression.endswith((")", "]"))
        ):
            thrown = await self._reader.read(self._ask, self._frame, result)
            message = await self._reader.child(self._ask, thrown, "_message")
            raise AdapterRefused(f"{answer['type']}: {message.text}" if message else answer["type"])
        return result


def _without_literals(expression: str) -> str:
    return _LITERAL.sub(lambda found: "0" * len(found[0]), expression)


def _start_of_operand(bare: str, end: int) -> int:
    """Return the start of the chain of members, indexes and calls that ends at `end`."""
    depth = 0
    for at in reversed(range(end)):
        depth += bare[at] in ")]"
        if not depth and not re.match(r"[\w.$@]", bare[at]):
            return at + 1
        depth -= bare[at] in "(["
    return 0


def _truth(is_true: bool) -> Message:
    return {"name": "result", "value": str(is_true).lower(), "type": "bool", "variablesReference": 0}


def _explained(error: AdapterRefused) -> AdapterRefused:
    text = str(error).strip()
    return AdapterRefused(
        f"{text.rpartition('Exception: ')[2].rstrip('!')}. {_LIMITS}" if _UNSUPPORTED.search(text) else text
    )


def _outline(expression: str) -> str:
    """Blank out literals and everything inside brackets, keeping the same length."""
    kept, depth = [], 0
    for character in _without_literals(expression):
        depth -= character in ")]}"
        kept.append(" " if depth else character)
        depth += character in "([{"
    return "".join(kept)


def _split(expression: str, operator: str) -> tuple[str, str, str] | None:
    """Split at the first match of `operator` that is outside all brackets."""
    found = re.search(operator, _outline(expression))
    return (
        (expression[: found.start()].strip(), found[0], expression[found.end() :].strip()) if found else None
    )
