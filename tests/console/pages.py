"""Finds the parts of the console's pages."""

import re

PHONE = {"width": 320, "height": 640}


def pane(page, name):
    return page.get_by_role("region", name=name, exact=True)


def item(page, pattern):
    return page.get_by_role("treeitem").filter(has_text=re.compile(pattern))


def current_line(page):
    return pane(page, "Source").locator("[aria-current=location]")


def overflow(page):
    """How many pixels the page scrolls sideways."""
    wider = "each => each.scrollWidth - each.clientWidth"
    return max(page.locator(part).evaluate(wider) for part in ("html", "main"))
