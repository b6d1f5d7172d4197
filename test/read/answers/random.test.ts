// Random archives and jobs, first online and then offline. `OFFLINE_SEEDS=1-500` tries more of them.
import { join } from "node:path";
import { expect, test } from "vitest";
import { calendar, crawl, download, links, mementos, scrape, search } from "../../../dist/index.js";
import { commonCrawl } from "../../support/commoncrawl.js";
import { scratchFolder } from "../../support/folder.js";
import { mementoArchive } from "../../support/memento.js";
import { pywb } from "../../support/pywb.js";
import { archiveOf, dice, filesOf, heldOf, isoOf, randomSites, randomStudy } from "../../support/random-archive.js";
import { wayback } from "../../support/wayback.js";
import { newCollection, offlineOutcomeOf, outcomeOf, type Run } from "./replay.js";

const [first, last = first] = (process.env.OFFLINE_SEEDS ?? "1-5").split("-").map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, n) => first + n);

/** One or two archives of any kind, which share the captures. One kind gives other answers to the same request. */
async function archivesOf(captures, random: ReturnType<typeof dice>) {
  const flaky = dice(random.below(1e9));
  const kinds = [
    async (some) => (await archiveOf(some)).address,
    async (some) => (await pywb(heldOf(some))).address,
    async (some) => (await mementoArchive(heldOf(some))).address,
    async (some) => filesOf(some, random).folder,
    async (some) => {
      const intercept = (_, response) => flaky.chance(15) && response.writeHead(404).end();
      return (await wayback(heldOf(some), { intercept })).address;
    },
    async (some) => {
      Object.assign(process.env, (await commonCrawl(heldOf(some))).env, { BACKTRAWL_ARCHIVE: "" });
      return "commoncrawl";
    },
  ];
  const [one, other] = random.shuffled(kinds);
  if (random.chance(60)) return [await one(captures)];
  const own = captures.filter(() => random.chance(50));
  return [await one(own), await other(captures)];
}

test.each(seeds)(
  "offline runs give the rows and failures of the runs that filled the collection (seed %i)",
  async (seed) => {
    const random = dice(seed);
    const study = randomStudy(random);
    const { inputs, captures } = randomSites(study, random);
    const archive = await archivesOf(captures, random);
    const { per, pick, changes } = study;
    const range = { archive, from: isoOf(study.from), to: isoOf(study.to) };
    const sampled = { ...range, per, pick };
    const near = { archive, at: isoOf(study.from), within: random.oneOf("2d", "30d", "any") };
    const newest = { archive, mode: "archive-only" as const };
    const via = study.via ? "privacy" : undefined;
    const fields = { title: "h1" };
    const twice = [...inputs, ...inputs];
    const dir = () => join(scratchFolder(), "out");
    const linkRows = (await outcomeOf((more) => links(inputs, { ...sampled, ...more }), {})).rows;
    const jobs: Record<string, Run> = {
      mementos: (more) => mementos(inputs, { ...sampled, ...more }),
      "mementos --limit": (more) => mementos(inputs, { ...range, per: "all", limit: 2, changed: changes, ...more }),
      calendar: (more) => calendar(inputs, { ...range, by: per, ...more }),
      panel: (more) => scrape(inputs, { ...sampled, fields, via, panel: true, keepGoing: true, ...more }),
      changes: (more) => scrape(inputs, { ...sampled, fields, changes, keepGoing: true, ...more }),
      "scrape --at": (more) => scrape(twice, { ...near, fields, via, keepGoing: true, ...more }),
      newest: (more) => links(twice, { ...newest, via, ...more }),
      "links at their page's date": (more) => scrape(linkRows, { archive, fields, keepGoing: true, ...more }),
      search: (more) => search(inputs, { ...sampled, term: "about", ...more }),
      download: (more) => download(["ash.example/*", ...inputs], { ...near, dir: dir(), ...more }),
      crawl: (more) => crawl(["birch.example"], { ...near, within: "any", scope: "domain", dir: dir(), ...more }),
    };
    const chosen = random.shuffled(Object.entries(jobs)).slice(0, 4);
    const collection = newCollection();
    const online = [];
    for (const [step, run] of chosen) online.push(await outcomeOf(run, { collection, step }));
    for (const name of Object.keys(process.env)) if (name.includes("COMMONCRAWL")) delete process.env[name];
    for (const [number, [step, run]] of chosen.entries()) {
      expect(await offlineOutcomeOf(run, collection, { step }), `${step} on ${archive}`).toEqual(online[number]);
    }
  },
);
