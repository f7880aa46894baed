"""What a Java or Kotlin file declares, as far as its text tells."""

import posixpath
import re
from dataclasses import dataclass

EXTENSIONS = (".java", ".kt")

_NOT_CODE = re.compile(r'(?s)//[^\n]*|/\*.*?\*/|""".*?"""|"(?:[^"\\\n]|\\.)*"|\'(?:[^\'\\\n]|\\.)+\'')
_PACKAGE = re.compile(r"(?m)^[\s\ufeff]*package\s+([\w.`]+)")
_MAIN = re.compile(r"\b(?:void|fun)\s+main\s*\(")
_STRUCTURE = re.compile(
    rf"[{{}}]|(?<![.:])\b(?:class|interface|enum|record|object)\s+(?:class\s+)?(\w+)|({_MAIN.pattern})"
)
_TESTS = re.compile(r"@(?:[\w.]*Test(?:Factory|Template)?|RunWith|Nested)\b|\bextends\s+\w*Test\w*")


@dataclass(frozen=True)
class JavaSource:
    path: str
    text: str

    @property
    def is_kotlin(self) -> bool:
        return self.path.endswith(".kt")

    @property
    def package(self) -> str:
        declared = _PACKAGE.search(self._code)
        return declared[1].replace("`", "") if declared else ""

    @property
    def root(self) -> str:
        """The source root, which holds the folders of the file's package."""
        folder = f"/{posixpath.dirname(self.path)}"
        return folder.removesuffix(f"/{self.package.replace('.', '/')}").lstrip("/") or "."

    @property
    def has_main(self) -> bool:
        return "main" in self.text and bool(_MAIN.search(self._code))

    @property
    def has_tests(self) -> bool:
        return bool(_TESTS.search(self._code))

    @property
    def classes(self) -> list[str]:
        """The full names of the top-level classes."""
        return [self._full(name) for name in self._outline()[0]]

    @property
    def main_class(self) -> str:
        """The class with `main`, or else the file's class, which may inherit one."""
        return self._full(self._outline()[1] or self._file_class)

    @property
    def _code(self) -> str:
        return _NOT_CODE.sub(" ", self.text)

    @property
    def _file_class(self) -> str:
        stem = posixpath.splitext(posixpath.basename(self.path))[0]
        if not self.is_kotlin:
            return stem
        renamed = re.search(r'@file:\s*JvmName\("(\w+)"\)', self.text)
        return renamed[1] if renamed else re.sub(r"\W", "_", stem[:1].upper() + stem[1:]) + "Kt"

    def _full(self, name: str) -> str:
        return f"{self.package}.{name}".lstrip(".")

    def _outline(self) -> tuple[list[str], str | None]:
        """The top-level classes, and the one that holds `main`."""
        depth, names, with_main = 0, [], []
        for token in _STRUCTURE.finditer(self._code):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if token[1] and not depth:
                names.append(token[1])
            elif token[2]:
                with_main.append(names[-1] if depth and names else self._file_class)
        return names, self._file_class if self._file_class in with_main else next(iter(with_main), None)
