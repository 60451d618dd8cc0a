"""Follows the counts of false equations in report.html to their replies. Argument: Chromium's path."""

import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=sys.argv[1])
    page = browser.new_page()
    page.goto(Path("report.html").resolve().as_uri())
    cards = page.locator("#answers-list li")

    page.locator("button[data-value=false_equation]").click()
    expect(cards.locator("mark.slip")).to_have_text(["7 × 8 = 54"])
    expect(cards.locator("pre")).to_have_text("<b>Is</b> 7 × 8 = 54? Yes: 7 × 8 = 54exactly 56. The answer is 54.")
    page.keyboard.press("Escape")

    page.locator("button[data-value=right_after_false_equation]").click()
    expect(cards.locator(".reasoning mark.slip")).to_be_visible()
    expect(cards.locator(".reasoning .exact")).to_have_text("exactly 54")
    browser.close()
