"""`explain_failure` on tests that fail every time."""

import shutil

import pytest

from tests.explaining.replies import explain, places, suggested, suspects, why
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import ROOT, eventually
from tests.support.repositories import git
from tests.support.servers import git_host, web_server

SHIPPING = """
    def weight(parcels):
        return sum(parcels)

    def band(kilos):
        if kilos < 2:  # @bound
            return "small"
        return "large"

    def rate(size):
        return {"small": 3, "large": 8}[size]  # @rate

    def postage(parcels):
        kilos = weight(parcels)  # @weigh
        return {"kilos": kilos, "price": rate(band(kilos))}
"""
TESTS = """
    from shipping import postage

    def test_light():
        assert postage([1])["price"] == 3

    def test_heavy():
        assert postage([4, 5])["price"] == 8

    def test_at_the_limit():
        assert postage([1, 1]) == {"kilos": 2, "price": 3}  # @check
"""
LIMIT = "test_shipping.py::test_at_the_limit"


@pytest.fixture
def broker(process_broker):
    return process_broker


@pytest.fixture
def shipping(project):
    project.write(SHIPPING, "shipping.py")
    project.write(TESTS, "test_shipping.py")
    return project


def commit_working_version(project):
    """Then breaks `weight`, which nothing but its history sets apart."""
    project.write(SHIPPING.replace("< 2", "<= 2"), "shipping.py")
    git(project.root, "init", "-q")
    git(project.root, "add", "shipping.py")
    git(project.root, "commit", "-qm", "Works")
    git(project.root, "tag", "v1")
    broken = SHIPPING.replace("< 2", "<= 2").replace("sum(parcels)", "sum(parcels) ** 2  # @edit")
    project.write(broken, "shipping.py")


def test_the_example_is_traced_to_the_line_that_keeps_an_invisible_space(agent, project):
    shutil.copytree(ROOT / "examples/shop", project.root, dirs_exist_ok=True)
    reply = explain(agent, test="tests/test_checkout.py::test_mixed_teas_earn_the_discount")
    assert "\n1. shop/catalog.py:23 in load_catalog\n" in reply
    assert "  expected: Decimal('21.00')\n  got: Decimal('24.00')\nsuspects" in reply
    assert "category = 'tea\\xa0'" in reply
    assert why(reply).startswith("(strong): it makes a key that differs only in white space")
    chain = reply.partition("from suspect 1 to the failure\n")[2].splitlines()
    assert "shop/catalog.py:23" in chain[0]
    assert "tests/test_checkout.py:16" in chain[-2]
    assert "'tea\\xa0'" in agent.call("query_recording", **suggested(reply, "query_recording"))


def test_an_experiment_finds_a_wrong_bound_and_is_audited_and_undone(agent, shipping, broker):
    reply = explain(agent, test=LIMIT)
    assert suspects(reply)[0] == (shipping.place("bound"), "band")
    assert "the test passes with `kilos <= 2` in place of `kilos < 2`" in why(reply)
    assert "they differ in: ['price']" in reply
    assert "contrasted with 2 passing tests" in reply
    audited = broker.audit(session=session_of(reply), action="experiment")
    assert "`kilos <= 2` in place of `kilos < 2`" in [record["expression"] for record in audited]
    assert "if kilos < 2:" in agent.call("read_source", file="shipping.py")
    assert "if kilos < 2:" in (shipping.root / "shipping.py").read_text()


def test_a_tables_earlier_rows_are_the_passing_runs_to_contrast_it_with(agent, project):
    library = """
        def tidy(text):
            return text.strip().lower() if len(text) > 1 and text[0] != "#" else text.strip() + ""

        def number(text):
            if text.startswith("minus"):
                return int(text[5:])
            return int(text)

        def double(text):
            return number(tidy(text)) * 2
    """
    test = """
        from numerals import double

        def test_table():
            for text, wanted in [("1 ", 2), (" 20", 40), ("Minus 3", -6)]:
                assert double(text) == wanted
    """
    project.write(library, "numerals.py")
    project.write(test, "test_numerals.py")
    reply = explain(agent, test="test_numerals.py::test_table")
    assert suspects(reply)[0][1] == "number"
    assert "the passing calls that are most like this one do not go this way" in why(reply)


def test_a_statement_with_thousands_of_callbacks_is_followed_to_its_end(agent, project):
    library = """
        from functools import reduce

        def add(total, price):
            if price == 19_990:
                return total - price
            return total + price

        def total(prices):
            return reduce(add, prices)
    """
    project.write(library, "sums.py")
    project.write("import sums\n\nassert sums.total(range(20_000)) == 199_990_000\n")
    assert suspects(explain(agent, program="main.py"))[0][1] == "add"


@pytest.mark.parametrize("test", ["test_shipping.py", "."])
def test_the_first_of_several_failures_is_run_alone_for_its_experiments(agent, shipping, test):
    second = """
    class TestOneParcel:
        def test_at_the_limit_too(self):
            assert postage([2])["price"] == 3
"""
    shipping.write(TESTS + second, "test_shipping.py")
    reply = explain(agent, test=test)
    assert "1 other test failed too, such as TestOneParcel.test_at_the_limit_too" in reply
    assert suspects(reply)[0] == (shipping.place("bound"), "band")
    assert "the test passes with `kilos <= 2` in place of `kilos < 2`" in why(reply)
    assert "contrasted with 2 passing tests" in reply


def test_an_experiment_installs_nothing_though_the_install_read_its_file(agent, shipping, broker):
    shipping.write('install = ["cat shipping.py"]', ".debug-broker.toml")
    shipping.write("from shipping import band\n\nassert band(2) == 'small'\n")
    reply = explain(agent, program="main.py")
    assert "the test passes with" in why(reply)
    assert len(broker.audit(session=session_of(reply), action="install")) == 1


def test_the_session_stays_for_questions_and_for_a_restart_after_the_fix(agent, shipping):
    reply = explain(agent, test=LIMIT)
    assert agent.call("get_status") == reply
    assert "test_at_the_limit#1() raised" in agent.call("query_recording")
    agent.call("set_breakpoints", breakpoints=[shipping.at("weigh")])
    assert headline(agent.call("restart_debugging")).startswith(f"paused at {shipping.place('weigh')}")
    shipping.write(SHIPPING.replace("< 2", "<= 2"), "shipping.py")
    agent.call("remove_breakpoints", all=True)
    assert headline(agent.call("restart_debugging")) == "exited with code 0"


def test_get_status_gives_a_result_that_outlasts_the_wait(agent, shipping):
    early = agent.call("explain_failure", workspace=shipping.name, test=LIMIT, wait_seconds=0)
    assert headline(early).startswith("starting: ")
    assert places(agent.settled(early))[0] == shipping.place("bound")


@pytest.mark.parametrize("tool", ["restart_debugging", "stop_debugging"])
def test_a_restart_or_a_stop_ends_the_work_at_once(agent, project, broker, tool):
    project.write("import time\n\ndef test_slow():\n    time.sleep(600)\n", "test_slow.py")
    project.write("print('another')")
    early = agent.call("explain_failure", workspace=project.name, test="test_slow.py", wait_seconds=0)
    eventually(lambda: broker.starts(session_of(early)))
    reply = agent.call(tool, **({"program": "main.py"} if tool == "restart_debugging" else {}))
    assert headline(reply).startswith("exited")
    assert ("another" in reply) == (tool == "restart_debugging")


def test_a_passing_test_is_said_to_pass(agent, shipping):
    reply = explain(agent, test="test_shipping.py::test_light")
    assert "it passed, so there is no failure to explain" in reply
    assert "give `repeat`" in reply
    assert not suspects(reply)


def test_of_a_whole_file_the_first_failure_is_explained_and_the_others_counted(agent, shipping):
    shipping.write(TESTS + "\n    def test_none():\n        assert postage([]) is None\n", "test_shipping.py")
    reply = explain(agent, test="test_shipping.py")
    assert f"test_at_the_limit failed at {shipping.place('check')}" in reply
    assert "1 other test failed too, such as test_none" in reply


def test_an_error_is_followed_back_from_where_it_is_raised(agent, shipping):
    shipping.write(SHIPPING.replace('return "large"', 'return "Large"  # @typo'), "shipping.py")
    reply = explain(agent, test="test_shipping.py::test_heavy")
    assert f"test_heavy failed with an error at {shipping.place('rate')} in rate" in reply
    assert "KeyError: Large" in reply
    assert shipping.place("typo") in places(reply)[:2]


@pytest.mark.slow
def test_an_assertion_whose_call_is_longer_than_the_slice_reaches(agent, project):
    project.write(
        """
        def spin(rounds):
            for n in range(rounds):
                last = n

        def mean(values):
            total = sum(values)
            spin(100_000)
            return total // len(values)  # @divide
        """,
        "means.py",
    )
    project.write(
        "from means import mean\n\ndef test_mean():\n    assert mean([1, 2]) == 1.5\n", "test_means.py"
    )
    reply = explain(agent, test="test_means.py")
    assert places(reply)[0] == project.place("divide")
    assert "test_mean#1" in reply.partition("from suspect 1 to the failure")[2]


def test_a_failure_in_a_fixture_is_called_set_up(agent, shipping):
    shipping.write(
        """
        import pytest
        from shipping import rate

        @pytest.fixture
        def price():
            return rate("huge")

        def test_price(price):
            assert price == 20
        """,
        "test_shipping.py",
    )
    assert "price failed in the set-up" in explain(agent, test="test_shipping.py::test_price")


def test_a_file_that_cannot_be_imported_gives_the_cause(agent, shipping):
    shipping.write("import nowhere\n", "shipping.py")
    reply = agent.fails("explain_failure", workspace=shipping.name, test="test_shipping.py", wait_seconds=50)
    assert "No module named 'nowhere'" in reply


def test_a_program_that_crashes_is_explained_too(agent, project):
    project.write(
        """
        def share(total, people):
            return total / len(people)  # @divide

        share(10, [])
        """
    )
    reply = explain(agent, program="main.py")
    assert "ZeroDivisionError" in reply
    assert places(reply)[0] == project.place("divide")


@pytest.mark.parametrize("body", ["low = middle", "time.sleep(600)"])
def test_a_hang_is_placed(agent, project, body):
    project.write(
        f"""
        import time

        def find(items, wanted):
            low, high = 0, len(items)
            while low < high:  # @loop
                middle = (low + high) // 2
                if items[middle] < wanted:
                    {body}  # @stuck
                else:
                    high = middle
            return low
        """,
        "search.py",
    )
    project.write(
        "from search import find\n\ndef test_last():\n    assert find([1, 2], 5) == 2\n", "test_search.py"
    )
    reply = explain(agent, test="test_search.py::test_last", timeout_seconds=3)
    assert f"test_last hangs at {project.place('stuck' if 'sleep' in body else 'loop')} in find" in reply
    assert suspects(reply)[0][1] == "find"


@pytest.mark.slow
def test_a_suite_that_outlasts_the_limit_is_no_hang(agent, shipping):
    shipping.write(
        """
        import time
        import pytest

        @pytest.mark.parametrize("round", range(200))
        def test_takes_a_while(round):
            time.sleep(0.03)
        """,
        "test_earlier.py",
    )
    reply = explain(agent, test=".", timeout_seconds=4)
    assert f"test_at_the_limit failed at {shipping.place('check')}" in reply
    assert "only test_shipping.py was recorded" in reply


def test_an_uncommitted_edit_comes_first(agent, shipping):
    commit_working_version(shipping)
    reply = explain(agent, test=LIMIT)
    assert places(reply)[0] == shipping.place("edit")
    assert "it has changed since the last commit" in why(reply)


def test_the_line_that_uses_an_edited_constant_names_it(agent, shipping):
    working = "    PACKING = 0\n" + SHIPPING.replace("< 2", "<= 2").replace(
        "sum(parcels)", "sum(parcels) + PACKING  # @use"
    )
    shipping.write(working, "shipping.py")
    git(shipping.root, "init", "-q")
    git(shipping.root, "add", ".")
    git(shipping.root, "commit", "-qm", "Works")
    shipping.write(working.replace("= 0", "= 5"), "shipping.py")
    reply = explain(agent, test=LIMIT)
    assert places(reply)[0] == shipping.place("use")
    assert "it uses PACKING, which has changed at shipping.py:1" in why(reply)


def test_no_experiment_gets_the_credit_for_a_test_that_passes_by_itself(agent, project):
    project.write(
        """
        import os

        def is_warm():
            marker = os.path.expanduser("~/ran")
            if len(marker) > 2:
                return os.path.exists(marker) or bool(open(marker, "w").close())
        """,
        "cache.py",
    )
    project.write("from cache import is_warm\n\ndef test_warm():\n    assert is_warm()\n", "test_cache.py")
    reply = explain(agent, test="test_cache.py")
    assert "it passed when it was run again" in reply
    assert "the test passes with" not in reply


def test_a_good_commit_is_run_with_todays_test_and_compared(agent, shipping):
    commit_working_version(shipping)
    git(shipping.root, "add", ".")
    git(shipping.root, "commit", "-qm", "Breaks")
    reply = explain(agent, test=LIMIT, good="v1")
    assert places(reply)[0] == shipping.place("edit")
    assert "it has changed since v1" in why(reply)
    assert "when it passed: result = 2" in reply
    assert "value that differs" in agent.call(
        "query_recording", **suggested(reply, "query_recording", "both runs")
    )


@pytest.mark.slow
def test_a_git_url_is_cloned_at_the_good_ref_too(own_broker, shipping):
    commit_working_version(shipping)
    git(shipping.root, "add", ".")
    git(shipping.root, "commit", "-qm", "Breaks")
    served = web_server(git_host(shipping.root.parent, ""))
    with served as host, connect(own_broker(outbound_private=host.address), shipping) as agent:
        reply = explain(agent, workspace=f"{host.url}/{shipping.name}", test=LIMIT, good="v1")
    assert places(reply)[0] == shipping.place("edit")
    assert "compared with the run at v1" in reply


def test_a_good_test_is_compared(agent, shipping):
    reply = explain(agent, test=LIMIT, good="test_shipping.py::test_light")
    assert places(reply)[0] == shipping.place("bound")
    assert "it goes another way than test_shipping.py::test_light" in why(reply)


def test_a_good_that_does_not_pass_is_said_not_to(agent, shipping):
    assert f"not compared with {LIMIT}: it does not pass" in explain(agent, test=LIMIT, good=LIMIT)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({}, "Give exactly one of `program`"),
        ({"test": "test_nowhere.py"}, "test_nowhere.py"),
        ({"test": LIMIT, "good": "test_nowhere.py::test"}, "test_nowhere.py"),
        ({"test": LIMIT, "good": "v9"}, "has no commit 'v9'"),
        ({"test": LIMIT, "good": "--output=x"}, "has no commit"),
        ({"test": LIMIT, "repeat": 0}, "`repeat`"),
        ({"test": LIMIT, "earlier_files": {"../outside.py": ""}}, "relative to the workspace"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_session(agent, shipping, arguments, said):
    commit_working_version(shipping)
    assert said in agent.fails("explain_failure", workspace=shipping.name, wait_seconds=50, **arguments)
    assert "no sessions" in agent.call("list_sessions")


def test_a_file_that_is_kept_out_of_the_sandbox_does_not_come_in_from_a_commit(agent, shipping):
    for name in ("private.txt", "deleted.txt", "public.txt"):
        shipping.write("text", name)
    git(shipping.root, "init", "-q")
    git(shipping.root, "add", ".")
    git(shipping.root, "commit", "-qm", "All")
    shipping.write("private.txt\ndeleted.txt\n", ".debug-brokerignore")
    shipping.write("changed", "private.txt")
    for name in ("deleted.txt", "public.txt"):
        (shipping.root / name).unlink()
    shipping.write(
        "import glob\n\ndef test_files():\n    assert glob.glob('*.txt') == ['public.txt']\n", "test_files.py"
    )
    assert "compared with the run at HEAD" in explain(agent, test="test_files.py", good="HEAD").replace(
        "not compared", ""
    )


def test_secrets_are_masked(agent, project):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    project.write(
        "import os\n\ndef header():\n    token = os.environ['TOKEN']\n    return 'Basic ' + token\n",
        "auth.py",
    )
    project.write(
        "from auth import header\n\ndef test_it():\n    assert header() == 'Bearer'\n", "test_auth.py"
    )
    reply = explain(agent, test="test_auth.py", env=[f"TOKEN={secret}"])
    assert suspects(reply)[0][1] == "header"
    assert secret[4:14] not in reply


@pytest.mark.parametrize("settings", [{"inspection": "strict"}, {"outbound_for_programs": True}])
def test_an_operators_settings_hold(own_broker, shipping, settings):
    broker = own_broker(**settings)
    with connect(broker, shipping) as agent:
        reply = explain(agent, test=LIMIT)
    assert suspects(reply)
    if "inspection" in settings:
        assert "values:" not in reply
        assert "kilos = 2" not in reply
    else:
        assert "no other test was run and no experiment made" in reply
        assert len(broker.starts(session_of(reply))) == 1
