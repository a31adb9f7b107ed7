"""Reading a page that is open in the browser."""


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def texts(browser, selector):
    """The text of each match, in one call to the browser."""
    script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
    return browser.execute_script(script, selector)
