"""Checks the questions of `generate languages`, in the file that is named, against num2words and cn2an."""

import json
import re
import sys

import cn2an
from num2words import num2words


def spelled(number, language):
    if language == "zh":
        return cn2an.an2cn(number)
    # num2words writes British English, with "and" after the hundreds.
    return num2words(number, lang=language).replace(" and ", " ")


seen = set()
with open(sys.argv[1], encoding="utf-8") as file:
    for operation in json.load(file):
        tags = operation["tags"]
        x, y = (spelled(int(tags[name]), tags["language"]) for name in "xy")
        frame = rf"(What is |¿Cuánto es |Combien font |Was ist |Сколько будет )?{x}( \w+ |加|足す){y}( ?\?|等于多少？|はいくつですか？)"
        assert re.fullmatch(frame, operation["operation"]), (operation, x, y)
        seen |= {(tags["language"], tags["x"]), (tags["language"], tags["y"])}
print(len(seen))
