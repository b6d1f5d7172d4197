import fc from "fast-check";
import { expect, test } from "vitest";
import { fileNamer } from "../../../dist/jobs/capture/file-name.js";

test("a name keeps what it can of the URL", () => {
  const nameFor = fileNamer(["files/taken.zip"]);
  const names = {
    "/a/Table.tar.gz": "Table.tar.gz",
    "/b/table.tar.gz": "table-2.tar.gz",
    "/taken.zip": "taken-2.zip",
    "/Donn%C3%A9es%202020.csv": "Donnees_2020.csv",
    "/..%2F..%2Fetc%2Fpasswd": "etc_passwd.html",
    "/-rf": "rf.html",
    "/NUL.txt": "_NUL.txt",
    "/": "a-example.html",
  };
  const given = Object.keys(names).map((path) => nameFor(`https://a.example${path}`, "text/html"));
  expect(given).toEqual(Object.values(names).map((name) => `files/${name}`));
  expect(nameFor("https://a.example/get.csv?token=hush", undefined)).toMatch(/^files\/get_[0-9a-f]{10}\.csv$/);
});

test("any URLs get safe names that differ in more than case", () => {
  const piece = fc.oneof(
    fc.constantFrom("a", "A", ".", "-2", "%2F", "%00", "%5C", "%ff", "x".repeat(300)),
    fc.string(),
  );
  const paths = fc.array(fc.array(piece, { maxLength: 4 }), { maxLength: 20 });
  const holds = fc.property(paths, (lists) => {
    const nameFor = fileNamer([]);
    const names = lists.map((pieces) => nameFor(`https://a.example/${pieces.join("")}`, undefined).toLowerCase());
    expect(new Set(names).size).toBe(names.length);
    expect(names.filter((name) => !/^files\/\w([\w.-]{0,140}[\w-])?$/.test(name))).toEqual([]);
  });
  fc.assert(holds, { seed: 7 });
});
