"""Recomputes a report from the answers table, with pandas, SciPy and statsmodels."""

import json
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

table = pd.read_parquet("answers.parquet")
for other in (pd.read_csv("answers.csv"), pd.read_json("answers.jsonl", lines=True)):
    assert list(other.columns) == list(table.columns)
    assert other[["question_id", "outcome"]].equals(table[["question_id", "outcome"]])
assert pl.read_csv("answers.csv").shape == pl.read_parquet("answers.parquet").shape == table.shape

table["level"] = table.tags.map(lambda tags: json.loads(tags).get("level"))
table["right"] = table.outcome == "right"
scored = table[table.outcome != "infrastructure_error"]


def by_question(rows):
    return rows.groupby(["label", "mode", "cluster_id", "question_id"]).right.mean()


def cluster_error(values):
    clusters = pd.factorize(values.index.get_level_values("cluster_id"))[0]
    model = sm.OLS(values.to_numpy(), np.ones(len(values)))
    return model.fit(cov_type="cluster", cov_kwds={"groups": clusters}).bse[0]


def half(estimate):
    return (estimate["high"] - estimate["low"]) / 2


def majority(rows):
    votes = rows.dropna(subset="value").groupby("value").right.agg(["size", "mean"])
    return votes["mean"][votes["size"] == votes["size"].max()].mean() if len(votes) else 0


for by in ("level", "model", "mode"):
    report = json.loads(Path(f"{by}.json").read_text())
    groups = scored.groupby(["label", "mode", by] if by == "level" else [by], dropna=False)
    expected = sorted((len(by_question(rows)), by_question(rows).mean()) for _, rows in groups)
    assert_allclose(sorted((group["questions"], group["accuracy"]["value"]) for group in report["groups"]), expected)

shares = by_question(scored)
for score in report["scores"]:
    key = score["label"], score["mode"]
    rows, own = table[(table.label == key[0]) & (table["mode"] == key[1])], shares.loc[key]
    counts = rows.outcome.value_counts()
    assert [score[name] for name in ("right", "wrong", "model_errors", "infrastructure_errors")] == [
        counts.get(name, 0) for name in ("right", "wrong", "model_error", "infrastructure_error")
    ]
    assert {kind: n for kind, n in score["mistakes"].items() if n} == rows.mistake.value_counts().to_dict()
    assert_allclose([score["questions"], score["accuracy"]["value"]], [len(own), own.mean()])
    rows = rows[rows.outcome != "infrastructure_error"]
    for name in ("operator", "digits", "carries"):
        parts = {part[name]: part["right"] / part["questions"] for part in score[f"by_{name}"]}
        expected = rows.groupby([name, "question_id"]).right.mean().groupby(name).mean()
        assert_allclose([parts[value] for value in expected.index], expected)
        sizes = [part["questions"] for part in [*score[f"by_{name}"], score[f"without_{name}"]]]
        assert sum(sizes) == score["questions"]
    if key[0].startswith("twins"):
        assert_allclose(half(score["accuracy"]), 1.96 * cluster_error(own), rtol=0.03)
        assert half(score["accuracy"]) > 1.25 * 1.96 * own.sem()
    if repeats := score["repeats"]:
        k = repeats["k"]
        enough = [answers for _, answers in rows.groupby("question_id") if len(answers) >= k]
        sizes = [(len(answers), int(answers.right.sum())) for answers in enough]
        assert_allclose(
            [repeats[name]["value"] for name in ("majority", "pass_at_k", "all_k_right")],
            [
                np.mean([majority(answers) for answers in enough]),
                np.mean([1 - comb(n - c, k) / comb(n, k) for n, c in sizes]),
                np.mean([comb(c, k) / comb(n, k) for n, c in sizes]),
            ],
        )
assert sum(score["repeats"] is not None for score in report["scores"]) == 2

for test in report["comparisons"]:
    a, b = (shares.loc[test[side]["label"], test[side]["mode"]] for side in "ab")
    differences = (b - a).dropna()
    assert_allclose([test["pairs"], test["difference"]["value"]], [len(differences), differences.mean()], atol=1e-12)
    sums = differences.groupby("cluster_id").sum().to_numpy()
    if np.count_nonzero(sums) >= 25:
        assert_allclose(half(test["difference"]), 1.96 * cluster_error(differences), rtol=0.1)
    flips = stats.permutation_test(
        (sums,), np.sum, permutation_type="samples", n_resamples=20_000, rng=np.random.default_rng(1)
    )
    assert_allclose(test["p"], flips.pvalue, atol=0.015)

print(f"{len(report['scores'])} scores and {len(report['comparisons'])} comparisons agree")
