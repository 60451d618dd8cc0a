"""Recomputes a report's confidence figures, and reads its tokens on the page. Argument: Chromium's path."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import expect, sync_playwright
from sklearn.metrics import roc_auc_score

answers = pd.read_parquet("answers.parquet")
right = answers.outcome == "right"
found = json.loads(Path("report.json").read_text())["scores"][0]["confidence"]
area = roc_auc_score(right, answers.confidence)
assert 0.6 < area < 0.95, area
assert np.isclose(found["auroc"]["value"], area, rtol=0, atol=1e-12), found
assert found["auroc"]["low"] < area < found["auroc"]["high"]
bins = answers.assign(right=right).groupby(np.floor(10 * answers.confidence))[["confidence", "right"]].mean()
assert np.allclose([[part["confidence"], part["accuracy"]["value"]] for part in found["bins"]], bins), bins
by_digit = [position["when_wrong"]["value"] for position in found["by_position"]]
assert np.allclose(by_digit, [1, answers.confidence[~right].mean(), 1]), by_digit

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=sys.argv[1]).new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(Path("report.html").resolve().as_uri())
    expect(page.locator("#calibration svg").first).to_be_visible()
    expect(page.locator("#confidence svg").first).to_be_visible()
    page.locator("[data-field=all]").first.click()
    wrong = page.locator("article", has_text="102 * 7")
    expect(wrong.locator("pre")).to_have_text("<b>724")
    expect(wrong.locator("mark")).to_have_text("2")
    expect(wrong).to_contain_text('First wrong digit: "2" 60%; it nearly wrote "1" 25%')
    shades = wrong.locator(".token").evaluate_all("all => all.map((one) => getComputedStyle(one).backgroundColor)")
    assert shades[3] == shades[5] != shades[4], shades
    sound = page.locator("article", has_text="100 * 7")
    expect(sound.locator("mark")).to_have_count(0)
    sound.locator(".token").nth(4).click()
    expect(sound).to_contain_text('Token: "0" 70%; it nearly wrote "</script>" 25%')
    assert not errors, errors
