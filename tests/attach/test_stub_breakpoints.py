from hypothesis import given
from hypothesis import strategies as st

from broker.outbound.stub_breakpoints import StubBreakpoints

SENT = b"$Z0,4005d0,1#d1+$m4005d0,1#ff$Z0,7f00aa,1;X1,2#00$z0,4005d0,1#f1$Z1,8000,2#dd$vCont;c#a8"


@given(st.integers(1, len(SENT)))
def test_those_still_in_are_taken_out_however_the_stream_is_cut(size):
    breakpoints = StubBreakpoints()
    for start in range(0, len(SENT), size):
        breakpoints.note(SENT[start : start + size])
    assert [removal.words for removal in breakpoints.removals()] == ["+$z0,7f00aa,1#f2", "+$z1,8000,2#fd"]
