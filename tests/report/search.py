"""Searches report.html, reloads it and copies from it, on a phone and on a desktop. Argument: Chromium's path."""

import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

FOUND = {
    "2 + 5": ("2 + 5", 4),
    "2+5": ("2 + 5", 4),
    "87 × 55": ("87*55", 2),
    "87 x 55": ("87*55", 2),
    "575*425": ("575 × 425", 2),
    "what is 575 times 425": ("575 × 425", 2),
    "1200/4": ("1,200 ÷ 4", 2),
    "9-4": ("9 − 4", 2),
}

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=sys.argv[1])
    for width in (390, 1280):
        page = browser.new_page(
            viewport={"width": width, "height": 800}, permissions=["clipboard-read", "clipboard-write"]
        )
        page.on("pageerror", lambda error: print(error, file=sys.stderr))
        page.goto(Path("report.html").resolve().as_uri())
        questions, dialog = page.locator("#answers-list .question"), page.locator("#answers")
        for typed, (first, count) in FOUND.items():
            page.get_by_role("searchbox").fill(typed)
            page.keyboard.press("Enter")
            expect(questions.first).to_have_text(f"What is {first}?")
            expect(questions).to_have_count(count)
            with page.expect_navigation():
                page.keyboard.press("Escape")

        # A pair names its halves. After a reload with the panel open, one press still closes it.
        for reloads in (True, False):
            page.locator(".result td[data-label=gained] button").click()
            expect(page.locator("#answers-list li").first.locator(".side")).to_have_text(["baseline", "this"])
            expect(dialog).to_contain_text("right leading digits")
            if reloads:
                page.reload()
        with page.expect_navigation():
            page.get_by_role("button", name="Close").click()
        expect(dialog).to_be_hidden()

    page.locator(".result").get_by_role("button", name="Copy table").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").split("\t")[-1].startswith("100 (")
    browser.close()
