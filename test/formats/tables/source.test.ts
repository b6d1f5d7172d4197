import { expect, test } from "vitest";
import { GUARD } from "../../support/command.js";
import { program } from "../../support/fallback.js";
import { scratchFile } from "../../support/warc.js";

test("a table that is dropped half read is closed with no word from Node", async () => {
  const module = new URL("../../../dist/formats/tables/read.js", import.meta.url);
  const path = scratchFile("list.txt", "https://a.example/\n".repeat(100_000));
  const source = `import { fstatSync, openSync } from "node:fs";
    import { setImmediate as turn } from "node:timers/promises";
    const { openTable } = await import(${JSON.stringify(module)});
    const path = ${JSON.stringify(path)};
    const { ino } = fstatSync(openSync(path));
    const isIt = (fd) => { try { return fstatSync(fd).ino === ino } catch { return false } };
    const openTimes = () => Array.from({ length: 100 }, (_, fd) => fd).filter(isIt).length;
    await openTable(path, { name: path, knownColumns: ["url"] }).then(({ rows }) => void rows[Symbol.asyncIterator]().next());
    const before = openTimes();
    while (openTimes() > 1) await turn().then(gc);
    await turn();
    console.log(before);`;
  expect(await program(source, { NODE_OPTIONS: `--expose-gc --require "${GUARD}"` })).toBe("2");
});
