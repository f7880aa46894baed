import csv
import io
import json

import pytest

from tests.support.brokers import eventually


@pytest.fixture(scope="module")
def ann(broker):
    """A user with three refusals on the record."""
    name, token = broker.new_user()
    for _ in range(3):
        assert broker.ask("GET", "/api/v1/audit/head", token).status_code == 403
    return name, token


def page(broker, token, **given):
    answer = broker.ask("GET", "/api/v1/audit", token, params=given)
    assert answer.status_code == 200, answer.text
    return answer.json()


def test_a_search_is_paged_and_shows_a_user_only_their_own(broker, ann):
    name, token = ann
    first = page(broker, broker.token, user=name, action="audit_head", limit=2, session="")
    rest = page(broker, broker.token, user=name, action="audit_head", before=first["next"])
    assert (len(first["records"]), len(rest["records"]), rest["next"]) == (2, 1, None)
    assert page(broker, token, action="audit_head")["records"] == first["records"] + rest["records"]
    assert page(broker, token, action="token_create")["records"] == []
    assert page(broker, broker.new_user()[1], user=name)["records"] == []


def test_an_export_is_a_file_and_is_on_the_record(broker, ann):
    name, token = ann
    lines = broker.ask("GET", "/api/v1/audit/export?action=audit_head", token)
    table = broker.ask("GET", "/api/v1/audit/export?action=audit_head&format=csv", token)
    assert table.headers["content-type"] == "text/csv; charset=utf-8"
    assert table.headers["content-disposition"] == 'attachment; filename="audit.csv"'
    rows = csv.DictReader(io.StringIO(table.content.decode("utf-8-sig")))
    hashes = [json.loads(line)["hash"] for line in lines.text.splitlines()]
    assert [row["hash"] for row in rows] == hashes
    assert len(hashes) == 3
    announced = page(broker, token, action="audit_export")["records"][0]
    assert (announced["user"], announced["detail"]["query"]["format"]) == (name, "csv")

    def outcomes():
        """The first export may be concluded after the second was announced."""
        later = page(broker, token, action="outcome", after=announced["seq"])["records"]
        return [record for record in later if record["detail"]["of"] == announced["seq"]]

    (end,) = eventually(outcomes)
    assert (end["outcome"], end["detail"]) == ("ok", {"of": announced["seq"], "records": 3})


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("?since=soon", "such as 90m"),
        ("?user=a&user=b", "once"),
        ("/export?format=xml", "'jsonl' or 'csv'"),
        ("/verify?head=12", "audit head"),
        ("/verify?haed=12", "`head`"),
    ],
)
def test_a_bad_question_is_explained(broker, path, advice):
    answer = broker.ask("GET", f"/api/v1/audit{path}", broker.token)
    assert answer.status_code == 400
    assert advice in answer.json()["error"]["message"]


def test_the_command_line_reads_the_same_from_the_folder_and_from_afar(broker, ann):
    asked = ("--user", ann[0], "--action", "audit_head")
    for command, last_word in [(("search", "--limit", "2"), "--before"), (("export", "--format", "csv"), "")]:
        near, far = (broker.cli("audit", *command, *asked, *where) for where in ((), ("--remote",)))
        assert near.stdout == far.stdout
        assert "refused" in near.stdout and last_word in near.stderr
    head = broker.cli("audit", "head", "--remote").stdout.strip()
    assert broker.cli("audit", "verify", "--head", head).stdout.startswith("OK")
    beyond = broker.cli("audit", "verify", "--remote", "--head", f"99999{head}", check=False)
    assert beyond.returncode == 1
    assert "is missing: the saved head" in beyond.stdout
