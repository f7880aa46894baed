"""The signs in a statement's own text and place. A long condition is likelier wrong than a copy."""

import math

from broker.recording.statements import is_branch, is_loop_head
from broker.recording.suspects.signs import Signs
from broker.syntax.statements import count_tokens
from broker.syntax.test_files import is_test_code

# A longer statement is a table, or several declarations.
_MOST_TOKENS = 40


def mark_priors(signs: Signs) -> None:
    trace = signs.trace
    for function, statements in signs.statements.by_function().items():
        call = trace.recording.call(trace.call(statements[0].shown))
        is_constructor = any(argument.site.is_new for argument in call.arguments[:1])
        for statement in statements:
            tokens = count_tokens(function.file, statement.code)
            statement.signs |= {
                "test code": is_test_code(function.file),
                "constructor": is_constructor,
                "branch": is_branch(statement.code) and not is_loop_head(statement.code),
                "length": math.log(1 + min(tokens.all, _MOST_TOKENS)),
                "arithmetic": tokens.arithmetic > 0,
                "logic": math.log(1 + tokens.logic),
                "text": tokens.texts > 0,
                "pattern": tokens.patterns > 0,
            }
