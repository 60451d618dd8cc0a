"""The script that one would write in place of llmcalc: ask, time, and append a line.

Usage: aiohttp_script.py URL CONCURRENCY, in a folder with operations.jsonl.
"""

import asyncio
import json
import sys
import time
from pathlib import Path
from typing import TextIO

import aiohttp


async def main(url: str, concurrency: int, questions: list[str], out: TextIO) -> None:
    places = asyncio.Semaphore(concurrency)
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=concurrency)) as session:

        async def ask(question: str) -> None:
            messages = [{"role": "user", "content": question}]
            body = {"model": "bench/mock", "messages": messages, "max_tokens": 4096, "temperature": 0}
            async with places:
                began = time.perf_counter()
                async with session.post(f"{url}/chat/completions", json=body) as response:
                    reply = await response.json()
                latency = time.perf_counter() - began
            answer = reply["choices"][0]["message"]["content"]
            line = {"question": question, "answer": answer, "latency": latency, "id": reply["id"]}
            print(json.dumps(line | reply["usage"]), file=out, flush=True)

        await asyncio.gather(*map(ask, questions))


if __name__ == "__main__":
    lines = Path("operations.jsonl").read_text().splitlines()
    with open("answers.jsonl", "w") as answers:
        asyncio.run(main(sys.argv[1], int(sys.argv[2]), [json.loads(line)["operation"] for line in lines], answers))
