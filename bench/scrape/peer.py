"""Scrapy's parsel on the responses of a WARC file: python3 peer.py FILE.warc.gz '{"NAME": "XPATH"}' OUTPUT.csv"""
import csv
import gzip
import json
import sys

from parsel import Selector

path, fields, output = sys.argv[1], json.loads(sys.argv[2]), sys.argv[3]


def responses(file):
    while file.readline():
        header = dict(line.decode().rstrip().split(": ", 1) for line in iter(file.readline, b"\r\n"))
        block = file.read(int(header["Content-Length"]) + 4)
        if header["WARC-Type"] == "response":
            yield header["WARC-Target-URI"], block[block.index(b"\r\n\r\n") + 4 : -4]


def text_of(match):
    return match.root if isinstance(match.root, str) else "".join(match.root.itertext())


with gzip.open(path) as file, open(output, "w", newline="", encoding="utf-8") as table:
    rows = csv.writer(table)
    rows.writerow(["url", *fields])
    for url, body in responses(file):
        page = Selector(text=body.decode("utf-8", "replace"))
        rows.writerow([url, *(" ".join(map(text_of, page.xpath(xpath))) for xpath in fields.values())])
