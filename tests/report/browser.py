"""Uses report.html as a reader would. Arguments: Chromium's path, and the answer that holds a script."""

import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

chromium, hostile = sys.argv[1:]


def click_cell(tile, column, row, columns, rows):
    box = tile.locator(".empty").bounding_box()
    x, y = box["width"] * (column + 0.5) / columns, box["height"] * (row + 0.5) / rows
    tile.click(position={"x": x, "y": y})


def background(page):
    return page.evaluate("getComputedStyle(document.body).backgroundColor")


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=chromium)
    page = browser.new_page(color_scheme="light")
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    address = Path("report.html").resolve().as_uri()
    page.goto(address)
    title, cards = page.locator("#answers-title"), page.locator("#answers-list li")

    expect(page.locator("#findings")).to_contain_text("<i>model</i> got 99.9% of 12,000 questions right")

    # A click on a cell shows its answers, a page at a time, and they can be narrowed to the wrong ones.
    tiles = page.locator("#tables .tile:visible")
    expect(tiles).to_have_count(10)
    words = page.locator("#tables .tile:visible[aria-label*='multiplication in words']")
    click_cell(words, 2, 1, 10, 2)
    expect(title).to_have_text("x × 12, in words")
    expect(cards).to_have_count(50)
    page.get_by_role("button", name="Show more (10 left)").click()
    expect(cards).to_have_count(60)
    page.get_by_role("radio", name="all 60").press("ArrowLeft")
    expect(cards).to_have_count(1)
    assert cards.locator("pre").text_content() == hostile
    page.keyboard.press("Escape")

    # The keyboard does the same. Division starts at 1.
    page.locator("#tables .tile:visible[aria-label*='division in digits']").focus()
    for key in ("ArrowDown", "ArrowRight", "ArrowRight", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#tip")).to_have_text("x ÷ 13, in digits: 60 of 60 right")
    page.keyboard.press("Enter")
    expect(cards.first).to_contain_text("div 13, in digits")
    page.get_by_role("button", name="Close").click()

    # The other rule has its own map and its own verdicts.
    page.locator("#tables").get_by_role("radio", name="first").check()
    click_cell(
        page.locator("#tables .tile:visible[aria-label*='subtraction in digits']"),
        0,
        0,
        10,
        2,
    )
    expect(cards.first).to_contain_text("✗ wrong")
    expect(cards.first).to_contain_text("read: 1000")
    page.keyboard.press("Escape")

    # The full map leads to one question, and a count in a table to those that it counts.
    page.locator("#tables-full summary").click()
    click_cell(
        page.locator("#tables-full .tile:visible[aria-label*='multiplication in words']"),
        7,
        12,
        60,
        20,
    )
    expect(cards.locator(".question")).to_have_text(["7 mul 12, in words"])
    page.keyboard.press("Escape")
    page.locator("button[data-value=right]").click()
    expect(page.get_by_role("radio", name="all 11,999")).to_be_checked()
    page.keyboard.press("Escape")

    light = background(page)
    page.emulate_media(color_scheme="dark")
    assert background(page) != light
    page.get_by_role("button", name="Switch theme").click()
    assert background(page) == light

    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    assert page.evaluate("window.hacked") is None
    assert errors == []
    assert requests == [address]
    browser.close()
