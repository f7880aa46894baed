"""Seeded property tests of both wire codecs."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker.dap import codec as dap
from broker.link import frames as link

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
objects = st.dictionaries(st.text(), values, max_size=4)
payloads = st.binary() | st.lists(st.sampled_from([0xC0, 0xDB, 0xDC, 0xDD, 10])).map(bytes)
frames = st.builds(link.LinkFrame, objects, payloads)
cuts = st.lists(st.integers(0, 2000), max_size=8).map(sorted)


def fed_in_pieces(decoder, data, positions):
    edges = [0, *positions, len(data) + 2000]
    return [item for start, end in pairwise(edges) for item in decoder.feed(data[start:end])]


@given(st.lists(objects, max_size=4), cuts)
def test_dap_messages_survive_any_chunking(messages, positions):
    data = b"".join(map(dap.encode, messages))
    assert fed_in_pieces(dap.Decoder(1 << 20), data, positions) == messages


@given(st.text(st.characters(exclude_characters=":", exclude_categories=["Cs"]), max_size=200), objects)
def test_dap_skips_text_before_a_header(chatter, message):
    assert dap.Decoder(1 << 20).feed(chatter.encode() + dap.encode(message)) == [message]


@given(st.binary(), st.binary(), cuts)
def test_dap_garbage_gives_objects_or_a_protocol_error(noise, body, positions):
    data = noise + b"Content-Length: %d\r\n\r\n" % len(body) + body
    try:
        messages = fed_in_pieces(dap.Decoder(1 << 20), data, positions)
    except dap.ProtocolError:
        return
    assert all(isinstance(message, dict) for message in messages)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"Content-Length: 1000001\r\n\r\n", "the limit is 1000000"),
        (b"x" * 8192, "no Content-Length"),
        (b"Content-Length: 200000\r\n\r\n" + b"[" * 200_000, "not JSON"),
        (b"Content-Length: 2\r\n\r\n[]", "not a JSON object"),
    ],
    ids=["huge", "headless", "deep", "list"],
)
def test_dap_is_bounded(data, complaint):
    with pytest.raises(dap.ProtocolError, match=complaint):
        dap.Decoder(1_000_000).feed(data)


@given(st.lists(frames, max_size=4), cuts)
def test_link_frames_survive_any_chunking(sent, positions):
    data = b"".join(link.encode(*frame) for frame in sent)
    assert fed_in_pieces(link.Decoder(), data, positions) == sent


@given(frames, frames, st.data())
def test_link_recovers_from_a_torn_write(torn, whole, data):
    encoded = link.encode(*torn)
    kept = data.draw(st.integers(2, len(encoded) - 2))
    decoder = link.Decoder()
    assert decoder.feed(encoded[:kept] + link.encode(*whole)) == [whole]


@given(frames, frames, st.data())
def test_link_never_delivers_a_corrupt_frame(damaged, whole, data):
    encoded = bytearray(link.encode(*damaged))
    encoded[data.draw(st.integers(1, len(encoded) - 2))] ^= data.draw(st.integers(1, 255))
    assert link.Decoder().feed(bytes(encoded) + link.encode(*whole)) == [whole]


def test_link_holds_no_more_than_one_frame_of_an_endless_one():
    decoder = link.Decoder()
    for _ in range(20):
        assert decoder.feed(b"x" * link.MAX_FRAME_BYTES) == []
    assert len(decoder._partial) == link.MAX_FRAME_BYTES + 1
    assert decoder.feed(link.encode({"a": 1})) == [link.LinkFrame({"a": 1})]


@given(st.lists(payloads, max_size=4), frames, cuts)
def test_link_finds_its_next_frame_after_any_garbage(noise, whole, positions):
    data = b"".join(noise) + link.encode(*whole)
    assert fed_in_pieces(link.Decoder(), data, positions)[-1] == whole
