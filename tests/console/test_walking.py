"""Walking a recording in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.pages import current_line, item, pane
from tests.support.agent import session_of

WALKED = """
    def double(number):
        twice = number * 2  # @twice
        return twice  # @return

    def main():
        packs = {}  # @packs
        for number in (3, 4):  # @loop
            packs[number] = double(number)  # @call
        assert packs[4] == double(5)  # @assert

    main()  # @main
"""


def is_at(page, marker):
    expect(current_line(page)).to_contain_text(f"# @{marker}")


def variable(page, pattern):
    return pane(page, "Variables").get_by_role("treeitem").filter(has_text=re.compile(pattern))


@pytest.fixture
def page(visit, agent):
    opened = visit(agent.token, f"recordings/{session_of(agent.start(WALKED, record=['*']))}:1")
    is_at(opened, "assert")
    return opened


def test_keys_buttons_and_the_timeline_move_both_ways_and_every_pane_follows(page):
    press = page.keyboard.press
    expect(pane(page, "Variables")).to_contain_text("AssertionError")
    press("ArrowLeft")
    is_at(page, "return")
    expect(variable(page, "^twice 10")).to_be_visible()
    expect(pane(page, "Stack").locator(".name")).to_have_text(["double#3", "main#1", "main.py#1"])
    expect(pane(page, "Calls").get_by_role("treeitem", selected=True)).to_contain_text("double#3")
    expect(pane(page, "Lines").locator("[aria-current=step]")).to_contain_text("return twice")
    # No press is lost, however quick.
    for key in ("[", "Shift+ArrowLeft", "Shift+ArrowLeft"):
        press(key)
    is_at(page, "call")
    expect(variable(page, "^packs")).to_contain_text("{3: 6}")
    press("Shift+ArrowRight")
    expect(variable(page, "^packs changed")).to_contain_text("{3: 6, 4: 8}")

    page.get_by_role("button", name="Back a line").click()
    is_at(page, "return")
    expect(pane(page, "Lines").get_by_role("heading", level=3)).to_contain_text("double#2")
    page.reload()
    expect(variable(page, "^twice 8")).to_be_visible()
    pane(page, "Stack").get_by_role("button", name="main#1").click()
    expect(variable(page, "^packs")).to_contain_text("{3: 6}")

    slider = page.get_by_role("slider")
    slider.click(position={"x": 1, "y": 10})
    expect(slider).to_have_attribute("aria-valuetext", re.compile("^Step 1 of .*main.py line 1$"))
    pane(page, "Source").locator("[data-line='2']").click()
    expect(variable(page, "^number 3")).to_be_visible()
    pane(page, "Source").locator("[data-line='4']").click()
    expect(page.get_by_text("No statement that begins at line 4 ran")).to_be_visible()
    press("f")
    is_at(page, "assert")
    expect(page.get_by_text("No statement that begins")).to_have_count(0)


def test_a_value_leads_to_its_origin_with_values_and_a_result_opens_its_line(page):
    variable(page, "^packs").locator(".twisty").click()
    variable(page, r"^\[3\] 6").locator(".value").click()
    origin = pane(page, "Origin of packs[3]")
    expect(origin.locator(".finding").first).to_contain_text("twice = 6")
    expect(origin.locator(".used").first).to_have_text("fromnumber = 3")
    origin.locator(".finding code").first.click()
    is_at(page, "twice")
    expect(variable(page, "^number 3")).to_be_visible()
    origin.get_by_title("Origin of number").click()
    expect(pane(page, "Origin of number")).to_contain_text("passed to double#1")


@pytest.mark.slow
def test_an_origin_or_a_history_is_in_the_address(page):
    origin, history = pane(page, "Origin of 8"), pane(page, "History of packs")
    page.get_by_role("searchbox").fill("8")
    page.keyboard.press("Enter")
    expect(origin).to_contain_text("twice = 8")
    page.reload()
    expect(origin).to_contain_text("twice = 8")
    page.get_by_title("History of packs").first.click()
    expect(history).to_contain_text("{3: 6, 4: 8}")
    page.reload()
    expect(history).to_contain_text("{3: 6, 4: 8}")
    page.go_back()
    expect(origin).to_contain_text("twice = 8")
    expect(history).to_have_count(0)

    # Wherever the focus is.
    page.locator("h1").click()
    page.keyboard.press("Escape")
    expect(origin).to_have_count(0)
    assert "value=" not in page.url
    page.go_back()
    expect(origin).to_contain_text("twice = 8")


def test_an_address_that_the_page_has_yet_to_hear_of_is_not_written_over(page):
    page.get_by_role("searchbox").fill("8")
    page.keyboard.press("Enter")
    page.evaluate(
        """() => {
            location.hash = location.hash.replace("value=8", "value=6");
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true }));
        }"""
    )
    expect(pane(page, "Origin of 6")).to_contain_text("twice = 6")
    assert "value=6" in page.url


@pytest.mark.slow
def test_a_strict_reader_asks_for_each_value(visit, broker, agent):
    guest, token = broker.new_user(role="observer", inspection="strict")
    page = visit(token, f"recordings/{session_of(agent.start(WALKED, record=['*'], share=[guest]))}")
    expect(variable(page, "^packs show")).to_be_visible()
    assert "4: 8" not in page.content()
    item(page, "^packs show").click()
    expect(variable(page, "^packs")).to_contain_text("{3: 6, 4: 8}")


@pytest.mark.slow
def test_each_run_is_listed_with_its_own_arguments_and_opens_with_its_own_source(visit, agent, project):
    session = session_of(agent.start("first = 1", record=["*"], args=["one"]))
    project.write("second = 2")
    agent.settled(agent.call("restart_debugging", args=["two"], wait_seconds=50))
    page = visit(agent.token, "recordings")
    for number, (word, code) in enumerate((("one", "first = 1"), ("two", "second = 2")), 1):
        page.get_by_role("row", name=f"{session}:{number}").get_by_role(
            "link", name=f"main.py {word}"
        ).click()
        expect(current_line(page)).to_have_text(code)
        page.get_by_role("link", name="Recordings").click()
