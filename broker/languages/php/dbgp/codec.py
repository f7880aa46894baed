"""DBGp framing, without I/O.

A command is one line that ends in NUL. A packet from the engine is `length NUL xml NUL`.
"""

import base64
import binascii
import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element, ParseError, fromstring

_LONGEST_LENGTH = 12
_DECLARATION = re.compile(r"\A<\?xml[^>]*\?>\s*")
# Xdebug copies messages and class names into its XML as they are, although XML forbids these characters.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:[0-8]|1[124-9]|2\d|3[01]);")


class ProtocolError(Exception):
    """The peer sent something that is not DBGp. The connection cannot be used further."""


def encode(command: str, transaction: int, options: Mapping[str, object], data: str | None = None) -> bytes:
    words = [command, "-i", str(transaction)]
    for letter, value in options.items():
        if "\0" in str(value):
            raise ValueError("a DBGp option cannot hold a NUL character")
        words += [f"-{letter}", '"' + re.sub(r'["\\]', r"\\\g<0>", str(value)) + '"']
    if data is not None:
        words += ["--", base64.b64encode(data.encode(errors="replace")).decode()]
    return " ".join(words).encode(errors="replace") + b"\0"


class Decoder:
    def __init__(self, max_packet_bytes: int) -> None:
        self._max_packet_bytes = max_packet_bytes
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[Element]:
        """The packets that are now complete, with the namespaces taken off their tags and attributes."""
        self._buffer += data
        packets = []
        while (body := self._next_body()) is not None:
            packets.append(_parse(body))
        return packets

    def _next_body(self) -> bytearray | None:
        digits, separator, _ = self._buffer[: _LONGEST_LENGTH + 1].partition(b"\0")
        if not digits and not separator:
            return None
        if not digits.isdigit() or len(digits) > _LONGEST_LENGTH:
            raise ProtocolError("a packet that does not begin with its length")
        if int(digits) > self._max_packet_bytes:
            raise ProtocolError(f"a packet of more than {self._max_packet_bytes} bytes")
        start = len(digits) + 1
        end = start + int(digits)
        if len(self._buffer) <= end:
            return None
        if self._buffer[end] != 0:
            raise ProtocolError("a packet that is longer than it says")
        body = self._buffer[start:end]
        del self._buffer[: end + 1]
        return body


def text_of(element: Element) -> str:
    if element.get("encoding") != "base64":
        return element.text or ""
    try:
        return base64.b64decode(element.text or "").decode(errors="replace")
    except binascii.Error:
        raise ProtocolError("text that is not the base64 that it claims to be") from None


def _parse(body: bytearray) -> Element:
    # The declaration always says Latin-1, whatever the program's text is.
    text = _FORBIDDEN.sub("\ufffd", _DECLARATION.sub("", body.decode(errors="replace")))
    if not re.match(r"<\w", text) and "<!DOCTYPE" in text:
        raise ProtocolError("a packet with a document type, whose entities could be of any size")
    try:
        packet = fromstring(text)
    except ParseError as error:
        raise ProtocolError(f"a packet that is not XML ({error})") from None
    for element in packet.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
    return packet
