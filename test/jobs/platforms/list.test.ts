import { expect, test } from "vitest";
import { readList } from "../../../dist/jobs/platforms/list.js";
import { saved } from "../../support/links.js";

const report = { fail() {}, count() {}, expect() {} };
const hostsIn = async (table) => [...(await readList(saved(table), report)).keys()];

test.each([
  "platform,host,host.1\nA,a.example,b.example\n",
  "platform,host-1,host-2\nA,a.example,b.example\n",
  "platform,url,url2\nA,a.example,b.example\n",
  "platform,host\nA,a.example\nA,\u200bhttps://b.example\n",
  "platform,host,\nA,a.example b.example,see https://c.example/about\n",
])("%j gives both hosts", async (table) => {
  expect(await hostsIn(table)).toEqual(["a.example", "b.example"]);
});

test("a host in a column with no name is not passed over", async () => {
  await expect(hostsIn("platform,host,\nA,a.example,b.example\n")).rejects.toThrow(/line 2: "b.example" .* no name/);
});
