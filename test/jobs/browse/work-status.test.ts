import { expect, test } from "vitest";
import { readable } from "../../../dist/jobs/browse/work-status.js";

const PAGE = "20160906092450/http://site.example/a";

test("a message names a capture in a file by its URL and day, and leaves other addresses as they are", () => {
  expect(readable(`file:///data/2016/a.warc.gz/${PAGE}: it is empty. See https://host/a.warc/${PAGE}.`)).toBe(
    "http://site.example/a (2016-09-06): it is empty. See http://site.example/a (2016-09-06).",
  );
  const others = `https://web.archive.org/web/${PAGE} is not in file:///data/2016/a.warc.gz.`;
  expect(readable(others)).toBe(others);
});
