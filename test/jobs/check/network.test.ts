import dns from "node:dns";
import { expect, test, vi } from "vitest";
import { Network } from "../../../dist/jobs/check/network.js";

/** No request is made: `answering` says which addresses would answer. */
function network(archives: string[], answering: string[]) {
  const answers = async (address) => answering.includes(address);
  return new Network({ archives, answers, signal: new AbortController().signal });
}

function resolving(address: string) {
  vi.spyOn(dns.promises, "lookup").mockResolvedValue([{ address, family: 4 }] as never);
}

const [LOCAL, PUBLIC] = ["http://127.0.0.1:8080/web", "https://archive.example.org/web"];

test("a server on this machine says nothing about a name on the internet", async () => {
  const local = network([LOCAL], [LOCAL]);
  expect(await local.worksFor("lost.example.org")).toBe(false);
  expect(await local.worksFor("lost.example")).toBe(true);
});

test("a server on the internet does, if it answers", async () => {
  resolving("1.2.3.4");
  expect(await network([PUBLIC], [PUBLIC]).worksFor("lost.example.org")).toBe(true);
  expect(await network([PUBLIC], []).worksFor("lost.example.org")).toBe(false);
});

test("a name that resolves to a private address, as behind a hotel's portal, is no witness", async () => {
  resolving("10.0.0.1");
  expect(await network([PUBLIC], [PUBLIC]).worksFor("lost.example.org")).toBe(false);
});

test("an answer counts if it comes after the failure, and not from before the network went down", async () => {
  const down = network([], []);
  await down.watch("http://127.0.0.1/", async () => {});
  expect(await down.worksFor("lost.example")).toBe(false);
  const works = down.worksFor("lost.example");
  await down.watch("http://127.0.0.1/", async () => {});
  expect(await works).toBe(true);
});
