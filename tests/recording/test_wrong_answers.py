"""Bugs that raise nothing, each found from its failing test in three calls and 8 KB, with no breakpoint."""

import pytest

from tests.support.agent import headline


class Inquiry:
    """It may ask only about what a reply has already shown, as an agent that has read no source."""

    def __init__(self, agent, test, *packages):
        agent.project.write(test, "test_it.py")
        self.agent = agent
        self.replies = [agent.start(test="test_it.py", record=["*", *packages])]
        assert headline(self.replies[0]) == "exited with code 1"
        assert "raised AssertionError" in self.replies[0]

    def ask(self, **question):
        assert all(value in "".join(self.replies) for value in question.values()), self.replies
        self.replies.append(self.agent.call("query_recording", **question))
        assert len(self.replies) <= 3 and len("".join(self.replies).encode()) <= 8000
        return self.replies[-1]


def row(reply, *parts):
    return any(all(part in line for part in parts) for line in reply.splitlines())


def test_aliasing(agent, project):
    source = """
        DEFAULTS = {"retries": 3, "tags": []}

        def options(tag):
            chosen = dict(DEFAULTS)
            chosen["tags"].append(tag)  # @shared
            return chosen

        def tags_of_jobs(*tags):
            jobs = [options(each) for each in tags]
            return [job["tags"] for job in jobs]
    """
    project.write(source, "jobs.py")
    test = """
        from jobs import tags_of_jobs
        def test_each_job_has_its_own_tag():
            assert tags_of_jobs("a", "b") == [["a"], ["b"]]
    """
    inquiry = Inquiry(agent, test)
    reply = inquiry.ask(value="['a', 'b']")
    assert row(reply, f"options#1 {project.place('shared')}", "chosen['tags'] = ['a']"), reply
    assert row(reply, f"options#2 {project.place('shared')}", "chosen['tags'] = ['a', 'b']"), reply
    reply = inquiry.ask(function="options#2")
    assert row(reply, "chosen = dict(DEFAULTS)", "⇒ chosen = {'retries': 3, 'tags': ['a']}"), reply


def test_off_by_one(agent, project):
    source = """
        def page_count(items, size):
            return -(-len(items) // size)

        def page(items, number, size):
            first = (number - 1) * size
            last = first + size - 1
            return items[first:last]

        def export(items, size=25):
            exported = []
            for number in range(1, page_count(items, size) + 1):
                exported += page(items, number, size)
            return len(exported)
    """
    project.write(source, "paging.py")
    test = """
        from paging import export
        def test_all_are_exported():
            assert export(list(range(1000))) == 1000
    """
    reply = Inquiry(agent, test).ask(function="page#1")
    assert row(reply, "last = first + size - 1", "⇒ last = 24"), reply
    assert row(reply, "size=25", "22, 23]"), reply


def test_stale_cache(agent, project):
    source = """
        class Prices:
            def __init__(self, net):
                self.net, self.tax, self._gross = net, 0.2, {}

            def set_tax(self, tax):
                self.tax = tax

            def gross(self, sku):
                if sku not in self._gross:
                    self._gross[sku] = round(self.net[sku] * (1 + self.tax), 2)  # @filled
                return self._gross[sku]  # @fault

        def reprice(prices, tax):
            before = prices.gross("tea")
            prices.set_tax(tax)
            return prices.gross("tea"), before
    """
    project.write(source, "prices.py")
    test = """
        from prices import Prices, reprice
        def test_a_new_tax_applies():
            after, _ = reprice(Prices({"tea": 4.5}), 0.1)
            assert after == 4.95
    """
    inquiry = Inquiry(agent, test)
    reply = inquiry.ask(value="5.4")
    assert row(reply.splitlines()[1], f"gross#1 {project.place('filled')}", "5.4"), reply
    assert row(reply, "from", "self.tax = 0.2"), reply
    assert row(reply, f"gross#2 {project.place('fault')}", "result = 5.4"), reply
    reply = inquiry.ask(function="Prices.gross#2")
    assert "tax=0.1" in reply and "round(" not in reply, reply


def test_wrong_branch(agent, project):
    source = """
        def rate(kilos):
            if kilos > 2:  # @fault
                band = "medium"
            elif kilos > 20:
                band = "freight"
            else:
                band = "small"
            return {"small": 3, "medium": 7, "freight": 40}[band]

        def postage(parcels):
            return sum(rate(kilos) for kilos in parcels)
    """
    project.write(source, "postage.py")
    test = """
        from postage import postage
        def test_a_heavy_parcel_goes_as_freight():
            assert postage([1, 5, 31]) == 50
    """
    inquiry = Inquiry(agent, test)
    assert "rate#3(kilos=31) → 7" in inquiry.replies[0]
    lines = inquiry.ask(function="rate#3").splitlines()
    assert lines[2].startswith(f"{project.at('fault')['line']:4} if kilos > 2:")
    assert lines[3].endswith("⇒ band = 'medium'")


def test_swapped_arguments(agent, project):
    source = """
        def percent(part, whole):
            return round(100 * part / whole)

        def summary(results):
            run = len(results)
            passed = sum(results)
            return {"run": run, "rate": percent(run, passed)}  # @fault
    """
    project.write(source, "report.py")
    test = """
        from report import summary
        def test_the_pass_rate():
            assert summary([True] * 6 + [False] * 2)["rate"] == 75
    """
    inquiry = Inquiry(agent, test)
    assert "percent#1(part=8, whole=6) → 133" in inquiry.replies[0]
    reply = inquiry.ask(function="summary#1")
    assert row(reply, "⇒ run = 8") and row(reply, "⇒ passed = 6"), reply
    assert row(reply, f"{project.at('fault')['line']} return", "percent(run, passed)"), reply


@pytest.mark.slow
def test_semver_starts_a_release_candidate_again(agent, project):
    """Its changelog has the fix under 3.1.1: a prerelease with no dot, such as rc3, went back to 1."""
    project.write("semver==3.1.0", "requirements.txt")
    test = """
        import semver
        def test_the_next_candidate():
            assert str(semver.Version.parse("1.2.3-rc3").next_version("prerelease")) == "1.2.3-rc4"
    """
    inquiry = Inquiry(agent, test, "semver")
    assert "__repr__" not in inquiry.replies[0]
    reply = inquiry.ask(function="Version.next_version#1")
    assert "[semver/version.py:468, " in reply
    assert row(reply, ' 507 current_token = version.prerelease.split(".")[0]', "⇒ current_token = 'rc3'")
    assert row(reply, " 509 return version.replace(") and "'prerelease': 'rc.1'" in reply
    assert "current_token" in agent.call("read_source", file="semver/version.py", line=507, count=1)


@pytest.mark.slow
def test_natsort_takes_most_of_a_name_for_suffixes(agent, project):
    """Its changelog has the fix under 8.1.0: at most two suffixes are split from a file's name."""
    project.write("natsort==8.0.2", "requirements.txt")
    test = """
        from natsort import natsorted, ns
        def test_episodes_are_in_order():
            names = ["The.Show - 09 - One.Two.mkv", "The.Show - 07 - Part.5.mkv"]
            assert natsorted(names, alg=ns.PATH) == names[::-1]
    """
    reply = Inquiry(agent, test, "natsort").ask(value="'The'")
    assert row(reply.splitlines()[1], "natsort/utils.py:907", "⇒ base = 'The'"), reply
    assert row(reply, "from", "suffixes = ['.Show - 09 - One', '.Two', '.mkv']"), reply
