"""Answers a batch's calls as a researcher would with transformers, and prints the seconds that it took.

Usage: transformers_generate.py REPOSITORY THREADS MAX_TOKENS DTYPE:BATCH_SIZE... < conversations.json
Each setting is timed in turn, with loading left out. Prompts are sorted by length, so that padding is least.
"""

import json
import sys
import time

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def main() -> None:
    repository, threads, max_tokens, *settings = sys.argv[1:]
    conversations = json.load(sys.stdin)
    torch.set_num_threads(int(threads))
    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(repository, padding_side="left")
    seconds = {}
    for setting in settings:
        dtype, size = setting.split(":")
        model = AutoModelForCausalLM.from_pretrained(repository, dtype=dtype).to(device)
        began = time.perf_counter()
        prompts = sorted(
            tokenizer.apply_chat_template(conversations, add_generation_prompt=True, tokenize=False), key=len
        )
        for start in range(0, len(prompts), int(size)):
            inputs = tokenizer(prompts[start : start + int(size)], return_tensors="pt", padding=True).to(device)
            tokenizer.batch_decode(model.generate(**inputs, max_new_tokens=int(max_tokens), do_sample=False))
        seconds[setting] = time.perf_counter() - began
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
