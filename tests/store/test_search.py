import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from broker.audit import search as searching
from broker.audit.formats import FORMATS
from broker.audit.search import Export, Search, batches, parse_query, search
from broker.auth.identity import Caller, Role
from broker.errors import InvalidRequest
from broker.store.schema import timestamp
from broker.store.sessions import SessionRecords
from tests.store.common import entry


def ago(**span):
    return timestamp(datetime.now(UTC) - timedelta(**span))


def found(store, viewer=None, **given):
    page = search(store.database, parse_query(Search, {"order": "asc", **given}), viewer)
    return [record["seq"] for record in page.records]


def test_each_condition_narrows_a_search(store):
    store.chain.append(
        [
            entry("Total * 100%", time="2020-01-01T00:00:00.000Z"),
            entry("a_b", user="bob", time=ago(hours=1)),
            # Replicas' clocks differ, so a later record may have an earlier time.
            entry("axb \0", session="s_2", time=ago(days=3)),
            entry(action="read_source", outcome="ok", detail={"file": 'größe "1".py'}),
        ]
    )
    for given, expected in [
        ({}, [1, 2, 3, 4, 5]),
        ({"user": "bob"}, [3]),
        ({"user": "BOB"}, []),
        ({"session": "s_1", "action": "evaluate"}, [2, 3]),
        ({"outcome": "ok"}, [1, 5]),
        ({"text": "total"}, [2]),
        ({"text": "%"}, [2]),
        ({"text": "a_b"}, [3]),
        ({"text": "\0"}, [4]),
        ({"text": 'größe "1"'}, [5]),
        ({"text": "' OR 1=1 --"}, []),
        ({"since": "2h"}, [1, 3, 5]),
        ({"since": "1w", "until": "30m"}, [3, 4]),
        ({"until": "2020-01-01"}, []),
        ({"since": "2020-01-01T01:00+01:00", "until": "2020-01-02"}, [2]),
        ({"since": "2999-01-01"}, []),
        ({"after": 2, "before": 5}, [3, 4]),
        ({"before": 0}, []),
        ({"order": "desc", "user": "ann"}, [5, 4, 2]),
    ]:
        assert found(store, **given) == expected, given


def test_pages_and_exports_miss_and_repeat_nothing_across_windows(store, monkeypatch):
    monkeypatch.setattr(searching, "_WINDOW", 7)
    users = ["bob" if seq % 3 == 0 and not 20 < seq < 50 else "ann" for seq in range(2, 62)]
    store.chain.append([entry(user=user) for user in users])
    bobs = [seq for seq, user in enumerate(users, 2) if user == "bob"]
    for order, cursor, expected in [("asc", "after", bobs), ("desc", "before", bobs[::-1])]:
        for limit in (1, 2, 5, 100):
            seen, place = [], None
            while not seen or place:
                page = search(store.database, Search(user="bob", order=order, limit=limit, **{cursor: place}))
                assert page.records
                seen, place = seen + [record["seq"] for record in page.records], page.next
            assert seen == expected
    export = batches(store.database, Export(), size=3)
    first = next(export)
    store.chain.append([entry("too late")])
    assert [record["seq"] for batch in (first, *export) for record in batch] == list(range(1, 62))


def test_each_viewer_sees_what_their_role_and_scope_allow(store):
    sessions = SessionRecords(store.database, "here")
    for session, owner, workspace in [("s_1", "ann", "shop"), ("s_2", "ann", "hr"), ("s_3", "bob", "shop-2")]:
        sessions.open(session, owner, workspace, "")
    places = [("ann", "s_1"), ("bob", "s_1"), (None, "s_2"), ("bob", "s_3"), ("ann", None), ("bob", None)]
    store.chain.append([entry(user=user, session=session) for user, session in places])
    for viewer, expected in [
        (Caller("root", Role.ADMIN), [1, 2, 3, 4, 5, 6, 7]),
        (Caller("root", Role.ADMIN, workspaces=("shop*",)), [2, 3, 5]),
        (Caller("root", Role.ADMIN, workspaces=()), []),
        (Caller("ann", Role.DEVELOPER), [2, 3, 4, 6]),
        (Caller("ann", Role.DEVELOPER, workspaces=("shop*",)), [2, 3]),
        (Caller("bob", Role.OBSERVER), [3, 5, 7]),
        (Caller("eve", Role.DEVELOPER), []),
    ]:
        assert found(store, viewer) == expected, viewer
    assert found(store, Caller("eve", Role.DEVELOPER), user="ann", session="s_1") == []


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"since": "yesterday"}, "such as 90m"),
        ({"until": "9999999999d"}, "such as 90m"),
        ({"since": "1h", "until": "2h"}, "Swap"),
        ({"limit": 1001}, "`limit`.*1000"),
        ({"after": 2**70}, "`after`"),
        ({"outcome": "fine"}, "'refused'"),
        ({"usr": "ann"}, "`usr`.*Use user"),
    ],
)
def test_a_bad_query_is_explained(given, advice):
    with pytest.raises(InvalidRequest, match=advice):
        parse_query(Search, given)


def test_csv_cells_stay_text():
    formulas = ["=1+1", "+a", "-a", "@SUM(A1)", "\tx", "\rx", "  =1", "\n=1", "\xa0@a", "\uff1d1", "'quoted'"]
    converted = ["12345678901234567890", "007", "1e5", "1/2", "3.10", "50%", "(1)", "True", "mar1", "1:30 pm"]
    plain = ["a = 1", 'say("a, b")\r\nx', "größe → 大", "e", "may", "1 + n", "x1", "[1, 2]"]
    record = {"seq": 7, "time": ago(), "session": None, "action": "a", "outcome": "ok", "hash": "0a" * 32}
    record["detail"] = {"file": "é\ud800"}
    records = [
        {**record, "user": formula, "expression": formula} for formula in (*formulas, *converted, *plain)
    ]
    file = FORMATS["csv"].opening + FORMATS["csv"].encode(records)
    assert file.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(file.decode("utf-8-sig"), newline="")))
    expected = [f"'{formula}" for formula in (*formulas, *converted)] + plain
    assert [row["expression"] for row in rows] == [row["user"] for row in rows] == expected
    assert [rows[0][name] for name in ("seq", "time", "session", "hash")] == [
        "7",
        record["time"],
        "",
        "0a" * 32,
    ]
    assert json.loads(rows[0]["detail"]) == record["detail"]
