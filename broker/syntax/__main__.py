"""The process that parses. It answers for each file on a line of its own."""

import json
import sys

from broker.syntax.grammars import grammar_for
from broker.syntax.trees import Tree

for file, lines, wanted in json.load(sys.stdin):
    answer: list[object] = [[], None, [], []]
    if grammar := grammar_for(file):
        tree = Tree(grammar, lines)
        described = [tree.describe(line) for line in wanted]
        answer = [tree.functions(), tree.first_statement(), described, tree.imports()]
    sys.stdout.write(json.dumps(answer) + "\n")
    sys.stdout.flush()
