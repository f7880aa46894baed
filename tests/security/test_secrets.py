"""Every secret here is made up. Each is built at run time, so that no line of source holds it."""

import sqlite3

import pytest

from broker.redaction.redactor import MASK
from tests.support.agent import connect, session_of

PROGRAM = """
    import dataclasses, os, sys, time

    def made_up(tag):
        return f"Zq{tag}" + "7x" * 8

    @dataclasses.dataclass
    class Account:
        user: str
        password: str

    def main():
        config = {"db": {"host": "h", "password": made_up("nested")}}
        account = Account("ada", made_up("field"))
        cache = "redis://:" + made_up("url") + "@cache:6379"
        link = "https://example.test/v1?api_key" + "=" + made_up("query")
        headers = [("x", "Basic " + made_up("basic"))]
        STRIPE_SECRET_KEY = made_up("stripe")
        blob = "-----BEGIN RSA " + "PRIVATE KEY-----\\n" + (made_up("pem") * 3 + "\\n") * 9
        blob += "-----END RSA PRIVATE KEY-----"
        ticket = ".".join(["eyJhbGciOiJIUzI1NiJ9", made_up("claims"), made_up("signature")])
        copied = STRIPE_SECRET_KEY
        token, token_count, pwd = None, 3, "/home/x"
        print("using", STRIPE_SECRET_KEY, blob, os.environ.get("SERVICE_TOKEN"))  # @here
        os.write(1, account.password[:9].encode())
        sys.stdin.readline()
        os.write(1, account.password[9:].encode() + b" was split\\n")
        raise ValueError("rejected " + config["db"]["password"])

    main()
"""
NAMES = ["config", "account", "cache", "link", "headers", "STRIPE_SECRET_KEY", "blob", "ticket", "copied"]


def leaks(text):
    return "Zq" in text or "7x7x" in text


def test_secrets_are_masked_and_their_neighbours_are_readable(agent):
    reply = agent.start(PROGRAM, "here")
    assert not leaks(reply)
    for name in NAMES:
        (line,) = (line for line in reply.splitlines() if line.startswith(f"  {name} = "))
        assert MASK in line
    assert f"account = Account(user='ada', password='{MASK}')" in reply
    assert f"STRIPE_SECRET_KEY = {MASK}" in reply
    assert "  token = None\n  token_count = 3\n  pwd = '/home/x'" in reply


def test_a_masked_value_stays_masked_everywhere(own_broker, project):
    broker = own_broker(log_level="debug")
    with connect(broker, project) as agent:
        replies = [
            agent.start(
                PROGRAM, "here", env=["SERVICE_TOKEN=Zqenv7x7x7x7x7x"], args=["--password", "Zqarg7x7x7x"]
            ),
            agent.call(
                "get_variables", names=[*NAMES, "config['db']['password']", "account.password"], depth=3
            ),
            agent.call("evaluate", expressions=[*NAMES, "repr(account)", "print(copied)"]),
            agent.call("evaluate", expressions=["copied == 'Zqstripe" + "7x" * 8 + "'"]),
            agent.fails("evaluate", expressions=["int(copied)"]),
            agent.call("set_variable", name="STRIPE_SECRET_KEY", value="'Zqnew7x7x7x7x'"),
            agent.rest("get_status").text,
            agent.call("resume"),
            agent.call("send_input", stdin="Zqtyped7x7x7x\n"),
            agent.call("resume"),
            *(agent.call("read_output", cursor=cursor) for cursor in range(0, 900, 37)),
            agent.call("read_output", grep="7x"),
        ]
    assert [reply for reply in replies if leaks(reply)] == []
    assert f"ValueError: rejected {MASK}" in replies[8]
    assert f"{MASK} was split" in replies[8]
    broker.stop()
    assert "SERVICE_TOKEN" in (database := "".join(sqlite3.connect(broker.data / "broker.db").iterdump()))
    assert not leaks(database + broker.log.read_text())


def test_a_secret_in_a_log_message_or_in_source_is_masked(agent, project):
    source = '''
        KEY = """-----BEGIN PRIVATE KEY-----
        Zqpem7x7x7x7x7x7x
        -----END PRIVATE KEY-----"""
        API_KEY = "Zqsource7x7x7x"
        password = "Z" + "qlogged" + "7x" * 4
        pass  # @log
    '''
    project.write(source)
    reply = agent.start(breakpoints=[project.at("log", log="it is {password}")])
    assert f'it is password="{MASK}"' in reply
    listing = agent.call("read_source")
    assert f'API_KEY = "{MASK}"' in listing
    assert not leaks(listing)


def test_under_the_strict_policy_only_named_values_are_shown(own_broker, project):
    with connect(own_broker(inspection="strict"), project) as agent:
        reply = agent.start("amount = 6 * 7\npass  # @here", "here") + agent.call("get_variables", depth=2)
        assert reply.count("amount: int") == 2
        assert "42" not in reply.replace(reply.split()[0], "")
        assert "amount = 42" in agent.call("get_variables", names=["amount"])


def test_a_secret_constant_of_the_paused_file_is_masked_in_output(agent):
    source = 'API_KEY = "Zqconstant7x7x"\n\n\ndef main():\n    print(API_KEY)\n    pass  # @here\nmain()'
    assert agent.start(source, "here").endswith(f"output\n  {MASK}")


@pytest.mark.parametrize(
    "expressions",
    [
        ['os.environ.setdefault("SECRET_KEY", "Zq7x7xplain")'],
        ['dict([("password", "Zq7x7xplain")])'],
        ['dict(zip(["password"], ["Zq7x7x7x7x7x7x"]))'],
        ['(chosen := "Zq7x7x7x7x7x7x")', "(password := chosen)"],
    ],
)
def test_what_a_reply_masks_the_log_masks(agent, broker, expressions):
    session = session_of(agent.start("import os\npass  # @here", "here"))
    reply = agent.call("evaluate", expressions=expressions)
    exported = broker.cli("audit", "export", f"--session={session}").stdout
    assert MASK in reply and MASK in exported
    assert not leaks(reply + exported)


def test_a_lexers_tokens_stay_readable(agent):
    source = """
        FMT_PASS = {"# fmt: off", "# fmt: on"}
        def main():
            seen = []
            for token in ["# fmt: off", "# an ordinary comment, line 2", "3.14159265"]:
                seen.append(token)
        main()
    """
    agent.start(source, record=["*"])
    recorded = agent.call("query_recording", function="main")
    assert "token = '3.14159265'" in recorded
    assert MASK not in recorded + agent.call("read_source", file="main.py")
