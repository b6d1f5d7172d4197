import { expect, test } from "vitest";
import { requestKeys } from "../../../dist/formats/http/request-keys.js";

const NOW = Date.parse("2016-09-06T09:24:50Z");
const get = (query) => ({ url: `https://example.org/api?${query}` });
const post = (body, type = "application/json") => ({
  ...get("v=1"),
  method: "post",
  headers: { "Content-Type": type },
  body,
});
const form = (body) => post(body, "application/x-www-form-urlencoded");
const parts = (boundary, name, value) =>
  post(
    `--${boundary}\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n${value}\r\n--${boundary}--\r\n`,
    `multipart/form-data; boundary=${boundary}`,
  );

function loose(request) {
  const { key, looseKey } = requestKeys(request, NOW);
  return looseKey ?? key;
}

test.each([
  ["jQuery's time", get("a=1&_=1300000000000"), get(`a=1&_=${NOW}`)],
  ["a bare time", get(`${NOW}`), get(`${NOW + 5}`)],
  ["seconds", get(`t=${NOW / 1000}`), get(`t=${NOW / 1000 + 2}`)],
  ["a random fraction", get("r=0.71309482661047"), get("r=0.1234567890123456")],
  [
    "a time in JSON",
    post('{"a":1,"sent":"2016-09-06T09:24:51.000Z"}'),
    post('{"a":1,"sent":"2016-09-06T09:24:57.100Z"}'),
  ],
  ["a CSRF token that is gone", post('{"a":1,"csrfToken":"abc"}'), post('{"a":1}')],
  ["a form's token", form("authenticity_token=a&q=x"), form("authenticity_token=b&q=x")],
  ["a boundary", parts("aaa", "q", "x"), parts("bbb", "q", "x")],
  ["a token among parts", parts("aaa", "_csrf", "x"), parts("bbb", "_csrf", "y")],
])("requests that differ only in %s are alike", (_, first, second) => {
  expect(loose(first)).toBe(loose(second));
});

test.each([
  ["an old time", get("t=1300000000000"), get("t=1300000000001")],
  ["a recent cursor", get(`before=${NOW}`), get(`before=${NOW - 1000}`)],
  ["a place", get("lat=0.3475964123456"), get("lat=0.3475964123457")],
  ["a record's number", get("request_id=1234567"), get("request_id=1234568")],
  ["a bare id", get("abc123456"), get("abc123457")],
  ["a page token", post('{"pageToken":"abc123456"}'), post('{"pageToken":"abc123457"}')],
  ["a long id", post(`{"t":${NOW},"id":1234567890123456788}`), post(`{"t":${NOW},"id":1234567890123456789}`)],
  ["letter case", post('{"q":"a"}'), post('{"q":"A"}')],
  ["the end of a long body", post(`${"x".repeat(5000)}1`), post(`${"x".repeat(5000)}2`)],
  ["a part", parts("aaa", "q", "x"), parts("aaa", "q", "y")],
  ["their method", get("v=1"), post("")],
])("requests that differ in %s are not", (_, first, second) => {
  expect(loose(first)).not.toBe(loose(second));
});
