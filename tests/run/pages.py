"""Reads a study's pages, 1.html and 9.html, on a phone and on a desktop.

Arguments: Chromium's path, the study, and the models from the worst to the best as JSON. With
LLMCALC_TEST_SCREENSHOTS set to a folder, it saves there what it saw, and the study's screens and figures.
"""

import json
import os
import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

chromium, study, models = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
shots = os.environ.get("LLMCALC_TEST_SCREENSHOTS")

# The words of each study's own question.
QUESTION = {
    "tables": "by operator",
    "whitespace": "spaces",
    "digits": "by digits",
    "prompts": "prompt",
    "languages": "by language",
    "bases": "by base",
    "limit": "how many digits",
    "trust": "copy a wrong calculator",
    "tools": "call the calculator",
    "thinking": "tokens of reasoning",
    "slips": "slips",
    "stories": "story",
}[study]

# The texts of charts and results that are cut short, or that lie outside the window.
LOST = """() => [...document.querySelectorAll(".responsive svg text, .result td")].filter((text) => {
  const box = text.getBoundingClientRect();
  if (text.tagName === "TD" && (box.width < 10 || text.scrollWidth > text.clientWidth + 1)) return true;
  return box.width > 0 && (text.textContent.includes("…") || box.left < 0 || box.right > innerWidth);
}).map((text) => text.textContent)"""


def read(page, shown):
    first = page.locator(".result, #highlights").first
    expect(first).to_contain_text(QUESTION)
    expect(first).to_be_in_viewport(ratio=1)
    lead = page.locator(".figure").first
    for model in shown:
        if study != "prompts" or len(shown) > 1:
            expect(first).to_contain_text(f"{model}-Instruct")
        expect(lead).to_contain_text(f"{model}-Instruct")
    if study == "limit" and len(shown) > 1:
        assert shown[0] not in page.locator("h1").text_content()
        expect(first.locator("tbody th").first).to_contain_text(shown[-1])
    assert page.evaluate(LOST) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    text = page.locator("main").inner_text()
    assert not any(word in text for word in ["could find", "B less A", "no length", "en-u-nu"])
    if study in ("prompts", "thinking", "trust"):
        assert "Best model" not in text and "model against model" not in text

    # Every figure, and the result, opens as many replies as it says.
    items = page.locator("#answers-list li")
    for figure in page.locator(".figure:not(:has(details)), .result").all():
        part = figure.locator(".opens:visible, .tile:visible, td button").last
        part.focus()
        page.keyboard.press("Enter")
        expect(page.locator("#answers")).to_be_visible()
        if "tile" not in (part.get_attribute("class") or ""):
            expect(items.first).to_be_visible()
        with page.expect_navigation():
            page.keyboard.press("Escape")
    bars = page.locator("#accuracy .opens:visible")
    if bars.count():
        asked = page.locator("#accuracy text:visible", has_text="of ").filter(has_not_text=".").first.text_content()
        bars.first.click()
        expect(page.get_by_role("radio", name=f"all {asked.removeprefix('of ')}", exact=True)).to_be_checked()


with sync_playwright() as playwright:
    browser, errors = playwright.chromium.launch(executable_path=chromium), []
    for count in (1, 9):
        for width, height in ((390, 844), (1280, 800)):
            page = browser.new_page(viewport={"width": width, "height": height})
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(Path(f"{count}.html").resolve().as_uri())
            if shots:
                page.screenshot(path=f"{shots}/{study}-{count}-{width}.png")
                for file in (f"{count}.html", f"{count}.png", f"{count}.txt", "6.txt"):
                    shutil.copy(file, f"{shots}/{study}-{file}")
            read(page, models[-count:])
    assert errors == []
    browser.close()
