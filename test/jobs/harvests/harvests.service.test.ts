import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { harvests } from "../../../dist/index.js";
import { pick, shell } from "../../support/command.js";
import { writeSampleLibrary, xml } from "../../support/links.js";
import { all } from "../../support/lists.js";
import { startPostgres } from "../../support/postgres.js";
import { freePort } from "../../support/server.js";

const PASSWORD = "s3cret/p@ss";
const CORE = "org.webcurator.domain.model.core";
let server: Awaited<ReturnType<typeof startPostgres>>;
let databases = 0;

beforeAll(async () => {
  server = await startPostgres();
  await server.sql("postgres", `CREATE ROLE reader LOGIN PASSWORD '${PASSWORD}'`);
});
afterAll(() => server?.stop());

/** The sample library, with changes, and a user who may only read. */
async function library(changes = "") {
  const here = shell({ PGPASSWORD: PASSWORD });
  writeSampleLibrary(here.folder);
  const name = `Dwct${databases++}`;
  await server.sql("postgres", `CREATE DATABASE "${name}"`);
  const grants = "GRANT USAGE ON SCHEMA db_wct TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA db_wct TO reader";
  await server.sql(name, `${here.read("wct.sql")}; SET search_path = db_wct; ${changes}; ${grants}`);
  const address = (user = "reader") => `postgres://${user}@127.0.0.1:${server.port}/${name}`;
  const db = address(`reader:${encodeURIComponent(PASSWORD)}`);
  const ids = async (options) => pick(await all(harvests({ db, ...options })), "wct_instance_id");
  return { ...here, name, address, db, ids };
}

test("three commands lead from the database to a graph that moves through time", async () => {
  const { run, read, address } = await library();
  const chosen = ["--started", "2010-09,2013-09,2016-09,2019-09", "--tag", "VILLAGE", "--timezone", "Europe/Amsterdam"];
  expect(await run(["harvests", "--db", address(), ...chosen, "--store", "store", "-o", "found.csv"])).toMatchObject({
    code: 0,
  });
  expect(read("found.csv").toString()).toBe(read("harvests.csv").toString());
  expect(await run(["links", "found.csv", "-o", "links.parquet"])).toMatchObject({ code: 0 });
  expect(await run(["graph", "links.parquet", "--by", "month", "-o", "web.gexf"])).toMatchObject({ code: 0 });

  const find = xml(read("web.gexf"), "http://gexf.net/1.3");
  expect([...new Set(find("//g:spell/@start"))].sort()).toEqual(
    [2010, 2013, 2016, 2019].map((year) => `${year}-09-01`),
  );
  expect(find("//g:edge[@source='bakery.example'][@target='hyves.nl']//g:spell/@end")).toEqual([
    "2010-09-30",
    "2013-09-30",
  ]);
});

test("starts follow the library's clock, whatever the zone of the machine and the server", async () => {
  const { rows, address, ids } = await library(
    `UPDATE target_instance SET ti_start_time = '2010-08-31 23:59:59.9', ti_scheduled_time = '2010-09-02' WHERE ti_oid = 1001;
     UPDATE target_instance SET ti_start_time = '2010-09-30 23:59:59.9' WHERE ti_oid = 1002`,
  );
  const starts = async (...more) =>
    pick(await rows(["harvests", "--db", address(), "--started", "2010-09-01", ...more]), "harvest_start");
  expect(await starts()).toEqual(["2010-09-01T00:30:00Z"]);
  expect(await starts("--timezone", "Europe/Amsterdam")).toEqual(["2010-09-01T00:30:00+02:00"]);
  expect(await ids({ to: "2010-08" })).toEqual([1001]);
  expect(await ids({ started: "2010-09", from: "2010-09-30" })).toEqual([1011, 1002]);
});

test("a tag is found in annotations, subjects and the names of groups at any depth, in any letter case", async () => {
  const { ids } = await library(
    `INSERT INTO annotations VALUES (1, 1, '${CORE}.Target', 'Collectie  FRYSLÂN'), (2, 1001, '${CORE}.TargetInstance', 'fryslân'),
       (3, 3, '${CORE}.Site', 'Fryslân'), (4, 4, '${CORE}.TargetInstance', 'Fryslân'), (5, 5, '${CORE}.Target', '100% sure');
     INSERT INTO dublin_core VALUES (6, 'sport; Fryslân');
     INSERT INTO abstract_target VALUES (51, 'Fryslân', 0, NULL), (52, 'Inner', 0, NULL);
     INSERT INTO group_member VALUES (101, 51, 52), (102, 52, 7), (103, 52, 51), (104, 51, 7)`,
  );
  expect(await ids({ tag: "fryslân", started: 2010 })).toEqual([1000, 1001, 1005, 1006]);
  expect(await ids({ tag: ["collectie fryslân", "%"], started: 2013 })).toEqual([2000, 2004]);
  const notices = [];
  expect(await ids({ tag: "bakery'; --", onNotice: (text) => notices.push(text) })).toEqual([]);
  expect(notices).toEqual([expect.stringContaining("No annotation")]);
});

test("targets and states choose harvests, and those without content are left out unasked", async () => {
  const { ids } = await library(
    `UPDATE target_instance SET ti_state = 'Rejected' WHERE ti_oid = 1000;
     UPDATE target_instance SET ti_state = 'Scheduled', ti_start_time = NULL WHERE ti_oid = 2000`,
  );
  expect(await ids({ target: "Bakery" })).toEqual([3000, 4000]);
  expect(await ids({ target: 1, state: "any" })).toEqual([1000, 3000, 4000, 2000]);
  expect(await ids({ target: "1,2", state: "rejected,ENDORSED" })).toEqual([1000, 4000, 4001]);
  await expect(ids({ target: "bake" })).rejects.toThrow("no target has");
  await expect(ids({ state: "done" })).rejects.toThrow("Choose from");
});

test("the endorsed copy is taken, and a harvest without files is named with exit code 3", async () => {
  const { run, path, write, table, address } = await library(
    `UPDATE harvest_result SET hr_state = 2 WHERE hr_oid = 4000; INSERT INTO harvest_result VALUES (1, 4000, 2, 1)`,
  );
  mkdirSync(path("store/4000/2"));
  write("store/4000/2/pruned.warc.gz", readFileSync(path("store/4000/1/bakery-2019.warc.gz")));
  rmSync(path("store/3000"), { recursive: true });
  const args = ["harvests", "--db", address(), "--target", "1", "--store", "store", "-o", "found.csv", "--force"];
  const { code, stderr } = await run([...args, "--from", "2016"]);
  expect(code, stderr).toBe(3);
  expect(stderr).toMatch(/Harvest 3000 of "bakery"/);
  expect(pick(table("found.csv"), "warc")).toEqual(["store/4000/2/pruned.warc.gz"]);
  expect(pick(table("found.csv.failed.csv"), "wct_instance_id")).toEqual(["3000"]);
  expect(await run([...args, "--from", "2019"])).toMatchObject({ code: 0 });
  expect(readdirSync(path())).not.toContain("found.csv.failed.csv");
});

test("the transaction can't write, even for a user who may", async () => {
  const { address } = await library(
    `CREATE SEQUENCE visits; ALTER TABLE target_instance RENAME TO hidden;
     CREATE VIEW target_instance AS SELECT * FROM hidden WHERE nextval('db_wct.visits') > 0`,
  );
  await expect(all(harvests({ db: address("admin:admin") }))).rejects.toThrow("read-only transaction");
});

test("the PG variables can stand in for the address", async () => {
  const { rows, name } = await library();
  const env = { PGHOST: "127.0.0.1", PGPORT: String(server.port), PGUSER: "reader", PGDATABASE: name };
  expect(await rows(["harvests"], { env })).toHaveLength(48);
});

test("a connection that fails says why, and never shows the password", async () => {
  const { run, address, db, name } = await library();
  const cases = [
    [[address("reader:s3cret")], 1, "doesn't let reader in"],
    [[`${address()}?password=s3cret`], 1, "doesn't let reader in"],
    [[address()], 1, "set PGPASSWORD"],
    [[db.replace(name, "other")], 1, "does not exist"],
    [[db, "--schema", "public"], 1, "--schema"],
    [[db.replace(`:${server.port}/`, `:${await freePort()}/`)], 1, "that it is running"],
    [[address("reader:s3cret/x")], 2, "PGPASSWORD"],
    [[address("reader:12/s3cret")], 2, "PGPASSWORD"],
    [["host=127.0.0.1 password=s3cret"], 2, "not a PostgreSQL address"],
  ] as const;
  for (const [args, expected, message] of cases) {
    const { code, stdout, stderr } = await run(["harvests", "--db", ...args], { env: { PGPASSWORD: "" } });
    expect(stderr).toContain(message);
    expect(code, stderr).toBe(expected);
    expect(stdout).toBe("");
    expect(stderr).not.toContain("s3cret");
  }
});
