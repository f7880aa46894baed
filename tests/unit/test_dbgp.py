from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker.languages.php.dbgp.codec import Decoder, ProtocolError, encode, text_of
from broker.languages.php.dbgp.outline import Outline

DECLARATION = b'<?xml version="1.0" encoding="iso-8859-1"?>\n'


def packet(xml):
    body = DECLARATION + xml
    return b"%d\0%b\0" % (len(body), body)


def test_a_command_quotes_its_options_and_encodes_its_data():
    line = encode("property_set", 7, {"n": r'\A::$b["c d"]', "d": 2}, "1 + 1")
    assert line == rb'property_set -i 7 -n "\\A::$b[\"c d\"]" -d "2" -- MSArIDE=' + b"\0"


def test_an_option_cannot_end_the_command_early():
    with pytest.raises(ValueError, match="NUL"):
        encode("source", 1, {"f": "a\0run -i 2"})


@given(st.lists(st.integers(0, 300), max_size=20))
def test_packets_survive_any_split(cuts):
    stream = b"".join(packet(b'<response transaction_id="%d"/>' % number) for number in range(4))
    edges = [0, *sorted(cuts), len(stream)]
    decoder = Decoder(1000)
    found = [message for a, b in pairwise(edges) for message in decoder.feed(stream[a:b])]
    assert [message.get("transaction_id") for message in found] == ["0", "1", "2", "3"]


def test_namespaces_are_dropped_and_text_is_utf8_whatever_is_declared():
    xml = (
        '<response xmlns="urn:a" xmlns:x="urn:b" x:pid="5"><x:message><![CDATA[café]]></x:message></response>'
    )
    (response,) = Decoder(1000).feed(packet(xml.encode()))
    assert (response.tag, response.get("pid")) == ("response", "5")
    assert text_of(response.find("message")) == "café"


def test_characters_that_xml_forbids_are_replaced():
    (found,) = Decoder(1000).feed(packet(b'<m class="A&#0;b&#10;"><![CDATA[\x1b[1m\xff]]></m>'))
    assert (found.get("class"), found.text) == ("A\ufffdb\n", "\ufffd[1m\ufffd")


def test_base64_text():
    good, bad = Decoder(1000).feed(
        packet(b'<p encoding="base64">dGVh</p>') + packet(b'<p encoding="base64">d</p>')
    )
    assert text_of(good) == "tea"
    with pytest.raises(ProtocolError, match="base64"):
        text_of(bad)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"GET / HTTP/1.1", "does not begin with its length"),
        (b"\0", "does not begin with its length"),
        (b"0" * 13, "does not begin with its length"),
        (b"1001", "more than 1000 bytes"),
        (b"3\0<a/>\0", "longer than it says"),
        (packet(b"<a>"), "not XML"),
        (packet(b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'), "document type"),
        (packet(b'<?p?><!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'), "document type"),
    ],
)
def test_what_is_not_dbgp_is_refused(data, problem):
    with pytest.raises(ProtocolError, match=problem):
        Decoder(1000).feed(data)


@given(st.binary(max_size=60))
def test_any_body_is_a_packet_or_a_protocol_error(body):
    try:
        assert len(Decoder(1000).feed(packet(body))) == 1
    except ProtocolError as error:
        assert str(error).startswith("a packet")


SOURCE = r"""<p>try {</p><?php
namespace Shop;
use Lib\Errors\{Missing, Late as Tardy};
use Lib\Net;
class Cart {
    use Counts;
    #[Pure] public function total(array $options = ['}' => "{$a["{"]}"]): int
    {
        // try {
        try {
            try {
                work(<<<TEXT
                  } catch (Nothing $e) {
                  TEXT);
                $later = function () {
                    work();
                };
            } catch (Missing | Tardy $e) {
                undo();
                throw $e;
            } catch (Net\Down) {
                work();
            } finally {
                work();
            }
        } catch (\Exception | Own $e) {
            if ($again) { throw $e; }
        }
    }
}
function helper() { return 1; }
"""


def caught(line):
    return [
        [(sorted(clause.classes), clause.rethrows_at) for clause in clauses]
        for clauses in Outline(SOURCE).catches_at(line)
    ]


def test_catch_clauses_are_found_from_the_inside_out_with_their_names_resolved():
    inner = [([r"lib\errors\late", r"lib\errors\missing"], 20), ([r"lib\net\down"], None)]
    outer = [(["exception", r"shop\own"], None)]
    assert caught(12) == [inner, outer]
    assert caught(22) == caught(24) == [outer]
    assert caught(27) == caught(31) == []


def test_a_try_does_not_guard_a_closure_that_is_only_defined_in_it():
    assert caught(16) == []


def test_functions_have_full_names_and_begin_at_their_first_statement():
    assert list(Outline(SOURCE).functions()) == [(r"Shop\Cart::total", 10), (r"Shop\helper", 31)]


def test_the_preamble_has_the_imports_and_not_the_traits():
    assert (
        Outline(SOURCE).preamble(12) == r"namespace Shop;use Lib\Errors\{Missing, Late as Tardy};use Lib\Net;"
    )
