"""Writes the first corpus of a fuzz target: seeds.py TARGET FOLDER."""

import json
import re
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def texts(folder, sources):
    """Every string in the sources and their tests, which brings keywords as well as examples."""
    code = "".join(path.read_text() for source in sources for path in sorted(ROOT.glob(source)))
    for index, text in enumerate(sorted(set(re.findall(r'"((?:[^"\\\n]|\\.)+)"', code)))):
        unescaped = re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], text)
        (folder / str(index)).write_text(unescaped)


def operations(folder):
    import openpyxl
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = [
        {
            "id": "a",
            "operation": "What is 347 × 82?",
            "result": 28454,
            "tags": {"x": 347},
        },
        {"id": "b", "operation": "Q: 1 / 3 A:", "result": "1/3", "approximate": False},
        {"id": "c", "operation": "7 - 9 =", "result": "So\n#### -2"},
    ]
    table = 'Title\r\n\r\nQuestion;Answer;x\r\n"1,5 + 1";2,5;1\r\n2 × 617;1.234;2\r\n'
    (folder / "array").write_text(json.dumps(rows))
    (folder / "wrapped").write_text(json.dumps({"data": rows}, ensure_ascii=False))
    (folder / "lines").write_text("\n".join(map(json.dumps, rows)))
    (folder / "tsv").write_text("input\ttarget\n1 + 1\t2\n1e3 * 2\t2,000\n")
    (folder / "csv").write_text('query,response\n"1,000 + 1","1,001"\n1/2,0.5\n')
    chat = [{"role": "user", "content": "What's 1 + 1?"}]
    nested = {"id": 1, "instance": 0, "prompt": chat, "reward_model": {"ground_truth": "0x2"}}
    (folder / "chat").write_text(json.dumps(nested) + "\n" + json.dumps(nested | {"instance": 1}))
    (folder / "python").write_text(f"prompt\treward_model\n{chat}\t{nested['reward_model']}\n")
    asked = [{"question": "Sum?", "answer": "$\\frac{1}{2} \\text{ m}$"}, {"question": "All?", "ans": "\\boxed{(3/8)}"}]
    passage = {"table": [["a", 1], ["b", 2]], "paragraphs": [{"uid": "p", "text": "Two rows."}], "qas": asked}
    (folder / "passages").write_text(json.dumps({"one": passage, "two": passage}))
    (folder / "groups").write_text(json.dumps({"add": {"1": ["1+1=2"], "2": ["10+10=20"]}}))
    (folder / "loose").write_text(f"// mine\n[{json.dumps(rows[0])}, /* more */ # all\n]")
    (folder / "equations").write_text("1+1=2\n500*6=3,000\n")
    (folder / "alternating").write_text("Add 1 and 2.\n3\nHalve 1.\n1/2\n")
    for encoding in ["utf-8-sig", "utf-16", "cp1252"]:
        (folder / encoding).write_bytes(table.encode(encoding))

    columns = pa.table({"question": ["1 + 1", "1 / 2"], "answer": [2, 0.5], "x": [1, None]})
    for compression in ["none", "snappy", "zstd"]:
        pq.write_table(columns, folder / f"parquet-{compression}", compression=compression)

    book = openpyxl.Workbook()
    for row in [("question", "answer"), ("1 + 1", 2), ("1 / 2", 0.5), ("2 * 3", "6")]:
        book.active.append(row)
    book.save(folder / "xlsx")
    # Without compression, a mutation lands in the XML.
    with (
        zipfile.ZipFile(folder / "xlsx") as packed,
        zipfile.ZipFile(folder / "xlsx-stored", "w") as stored,
    ):
        for name in packed.namelist():
            if not name.startswith(("docProps", "xl/theme")):
                stored.writestr(name, packed.read(name))


if __name__ == "__main__":
    target, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True)
    if target == "operations":
        operations(folder)
    else:
        modules = ["calculator"] if target == "calculator" else ["reply", "number/language"]
        texts(folder, [*(f"src/{module}/**/*.rs" for module in modules), f"tests/numbers/{target}*.rs"])
    if target == "verify":
        for index, line in enumerate((ROOT / "tests/numbers/equations.txt").read_text().splitlines()):
            (folder / f"case-{index}").write_text("\n" + line.partition(" | ")[2].replace("\\n", "\n"))
