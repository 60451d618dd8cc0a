"""Does a reader's jobs in report.html and whitespace.html, on a phone, on a desktop and in print.

Arguments: Chromium's path, and the best model's name. With LLMCALC_TEST_SCREENSHOTS set to a folder,
it saves what it saw there.
"""

import json
import os
import sys
from pathlib import Path
from xml.etree import ElementTree

from playwright.sync_api import expect, sync_playwright

chromium, best = sys.argv[1:]
report = json.loads(Path("report.json").read_text())
shots = os.environ.get("LLMCALC_TEST_SCREENSHOTS")

# Every figure in a table, and every part of a chart, that lies outside its section.
HIDDEN = """() => [...document.querySelectorAll("td, .responsive svg text, .responsive svg rect")].filter((part) => {
  const [own, frame] = [part, part.closest("section")].map((it) => it.getBoundingClientRect());
  return own.width > 0 && (own.right > Math.min(frame.right, innerWidth) + 1 || own.left < frame.left - 1);
}).map((part) => part.textContent)"""


def shoot(page, name, whole=False):
    if shots:
        page.screenshot(path=f"{shots}/{name}-{page.viewport_size['width']}.png", full_page=whole)


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def read(page, address):
    dialog, items = page.locator("#answers"), page.locator("#answers-list li")
    page.goto(address)
    shoot(page, "first")
    shoot(page, "whole", whole=True)

    # The first screen names the winner, the calculator's effect and the reliable length, over a chart.
    expect(page.locator("#highlights strong").first).to_have_text(best)
    expect(page.locator("#highlights")).to_contain_text("The calculator helped 3 models.")
    expect(page.locator("#highlights strong").last).to_contain_text("up to 4 digits")
    expect(page.locator("#highlights strong").last).to_be_in_viewport(ratio=1)
    expect(page.locator("#accuracy rect.first:visible").first).to_be_in_viewport(ratio=0.99)
    assert page.evaluate(HIDDEN) == []

    # A search leads to one question, and that to every answer to it. Back retraces the steps.
    page.get_by_role("searchbox").fill("ANN tiny calculator")
    page.keyboard.press("Enter")
    expect(items).to_have_count(10)
    page.get_by_role("radio", name="wrong 4").check()
    expect(items.first).to_contain_text("wrong expression")
    expect(items.first).not_to_contain_text("computed")
    items.first.locator(".question").click()
    expect(items).to_have_count(10)
    assert len(set(items.locator(".question").all_text_contents())) == 1
    assert len(set(items.locator(".whose").all_text_contents())) == 6
    shoot(page, "question")
    page.go_back()
    expect(items).to_have_count(4)
    page.go_back()
    expect(dialog).to_be_hidden()
    assert page.url == address

    # Each count of a test opens as many pairs, also by a double click, and Close stays in reach.
    modes = {test["a"]["label"]: test for test in report["comparisons"] if test["kind"] == "mode"}
    for label in (best, "acme/small"):
        row = section(page, "alone (A) against").get_by_role("row").filter(has_text=label)
        row.locator("td[data-label='only B'] button").dblclick()
        expect(page.get_by_role("radio", name=f"only B {modes[label]['only_b']}", exact=True)).to_be_checked()
        expect(page.get_by_role("radio", name=f"all {modes[label]['pairs']}", exact=True)).to_be_visible()
        expect(items.first.locator(".whose").last).to_have_text(f"{label}, calculator")
        shoot(page, "pairs")
        items.last.scroll_into_view_if_needed()
        expect(page.get_by_role("button", name="Close")).to_be_in_viewport(ratio=1)
        with page.expect_navigation():
            page.get_by_role("button", name="Close").click()
        expect(dialog).to_be_hidden()
    for title, label, count in (("by operator", "other questions", 10), ("by level", "accuracy", 48)):
        row = section(page, title).get_by_role("row").filter(has_text="acme/tiny").filter(has_text="calculator")
        row.locator(f"td[data-label='{label}'] button").first.click()
        expect(items).to_have_count(count)
        with page.expect_navigation():
            page.keyboard.press("Escape")
    assert page.evaluate("history.state") is None

    with page.expect_download() as saved:
        page.locator("#length").get_by_role("button", name="Save SVG").click()
    assert "Accuracy by operand length" in "".join(ElementTree.parse(saved.value.path()).getroot().itertext())
    with page.expect_download() as saved:
        page.locator("#accuracy").get_by_role("button", name="Save PNG").click()
    assert Path(saved.value.path()).read_bytes().startswith(b"\x89PNG")
    section(page, "Repeats").get_by_role("button", name="Copy table").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    copied = [line.split("\t") for line in page.evaluate("navigator.clipboard.readText()").splitlines()]
    assert [row[:3] for row in copied] == [["model", "mode", "k"], [best, "alone", "3"], [best, "calculator", "3"]]

    title = page.title()
    page.goto(address.replace("report.html", "whitespace.html"))
    assert page.title() != title and "Arithmetic-Specialist" in title
    assert page.evaluate(HIDDEN) == []
    shoot(page, "whitespace", whole=True)
    section(page, "Whitespace study").locator("td[data-label='only original'] button").click()
    expect(items).to_have_count(6)
    expect(items.first.locator(".verdict")).to_have_text(["✓ right", "✗ wrong"])


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=chromium)
    address, errors = Path("report.html").resolve().as_uri(), []
    for width, height in ((390, 844), (1280, 800)):
        page = browser.new_page(
            viewport={"width": width, "height": height}, permissions=["clipboard-read", "clipboard-write"]
        )
        page.on("pageerror", lambda error: errors.append(error))
        read(page, address)

    # The printable width of A4.
    page.set_viewport_size({"width": 718, "height": 1000})
    page.goto(address)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(HIDDEN) == []
    expect(page.locator("td[data-label='Holm p']").first).to_be_visible()
    if shots:
        page.pdf(path=f"{shots}/print.pdf", format="A4")
    assert errors == []
    browser.close()
