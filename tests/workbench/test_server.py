from helpers import WEATHER


def test_the_page_loads_and_selects_the_root(served, page):
    page.goto(served(WEATHER).address)
    page.settle()
    assert page.url.endswith("#at=N1")
