"""Reading a page that is open in a browser."""


def each(page, selector, expression="e.innerText"):
    return page.eval_on_selector_all(selector, f"all => all.map((e) => {expression})")


def shown(page):
    return each(page, "#table tbody tr:not([hidden], .beyond)", "e.id")


def column(page, heading):
    return each(page, f'#table tbody tr:not([hidden]) [data-label="{heading}"]', "e.textContent")


def share(text):
    return float(text.strip("<%")) / 100


def overflows(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    return page.evaluate("document.documentElement.scrollWidth") > width


def fill(page, **values):
    for name, value in values.items():
        page.locator("#case").get_by_label(name, exact=True).fill(value)
