"""Reads pages as JSON on stdin. Writes their plain text and the CPU time of converting them to Markdown."""

import json
import sys
import time

import trafilatura

texts = []
cpu_seconds = 0.0
for page in json.load(sys.stdin):
    started = time.process_time()
    trafilatura.extract(page["html"], url=page.get("url"), output_format="markdown")
    cpu_seconds += time.process_time() - started
    texts.append(trafilatura.extract(page["html"], url=page.get("url")) or "")
json.dump({"texts": texts, "cpuMs": cpu_seconds * 1000}, sys.stdout)
