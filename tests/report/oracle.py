"""Recomputes report.json from the records in batches/, with SciPy, statsmodels and NumPy."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

right, latencies = defaultdict(dict), defaultdict(list)
for path in Path("batches").glob("*.jsonl"):
    for record in map(json.loads, path.read_text().splitlines()):
        for mode in ("llm_only", "llm_with_calculator"):
            if not record.get(f"{mode}_error"):
                key = record["model"], mode
                right[key][record["question"]] = int(record[f"{mode}_answer"]) == record["correct_result"]
                latencies[key].append(record[f"{mode}_latency_seconds"])

report = json.loads(Path("report.json").read_text())
for score in report["scores"]:
    key = score["model"], score["mode"]
    test = binomtest(sum(right[key].values()), len(right[key]))
    expected = [test.statistic, *test.proportion_ci(method="wilson")]
    assert_allclose(
        [score["accuracy"][end] for end in ("value", "low", "high")],
        expected,
        atol=1e-12,
    )
    latency = score["latency_seconds"]
    assert_allclose([latency["median"], latency["p95"]], np.percentile(latencies[key], [50, 95]))

for kind in ("mode", "model"):
    family = [test for test in report["comparisons"] if test["kind"] == kind]
    p_values = []
    for test in family:
        a, b = (right[test[side]["label"], test[side]["mode"]] for side in "ab")
        table = np.zeros((2, 2), dtype=int)
        for question in a.keys() & b.keys():
            table[1 - a[question], 1 - b[question]] += 1
        assert table.tolist() == [
            [test["both_right"], test["only_a"]],
            [test["only_b"], test["neither"]],
        ]
        p_values.append(mcnemar(table, exact=True).pvalue)
    assert_allclose([test["p"] for test in family], p_values, rtol=1e-9)
    assert_allclose(
        [test["p_holm"] for test in family],
        multipletests(p_values, method="holm")[1],
        rtol=1e-9,
    )

print(f"{len(report['scores'])} scores and {len(report['comparisons'])} comparisons agree")
