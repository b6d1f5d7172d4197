// The Links view's requests. The pages are read once, in the background, and the jobs load when first needed.
import type { KeptLinks } from "../jobs/browse/kept-links.js";
import type { GraphChoice } from "../jobs/browse/link-graph.js";
import { periodFor } from "../jobs/browse/source.js";
import { KINDS } from "../jobs/link-counts/link-rows.js";
import { ONE_PERIOD } from "../jobs/link-counts/periods.js";
import type { By } from "../model/periods.js";
import type { JobOptions } from "../run/options.js";
import { type Rows, summaryRows } from "../run/rows.js";
import { oneOf } from "../run/settings.js";
import { after, finished, Unfinished } from "./background.js";
import { type AppRequest, required, skipIn } from "./request.js";

const counting = () => import("../jobs/browse/kept-links.js");
const querying = () => import("../jobs/browse/link-graph.js");

interface LinkChoices extends Omit<GraphChoice, "table"> {
  by: By;
}

function choicesOf({ source, query, signal }: AppRequest): LinkChoices {
  const [kind, period, domain] = ["kind", "period", "domain"].map((name) => query.get(name) || undefined);
  const by = periodFor(source, query.get("by"));
  return { by, kind: kind === undefined ? undefined : oneOf("kind", kind, KINDS), period, domain, signal };
}

type KeptLinksModule = Awaited<ReturnType<typeof counting>>;
type Counter<Count> = (
  links: KeptLinks,
  options: JobOptions & Partial<Pick<LinkChoices, "by" | "kind">>,
) => Promise<Count>;

/** What one of the job's functions makes of the source's links, once for each `how`. */
async function countedLinks<Count>(
  { source, inBackground }: AppRequest,
  counterIn: (job: KeptLinksModule) => Counter<Count>,
  how: Partial<Pick<LinkChoices, "by" | "kind">>,
): Promise<(Count & { links: KeptLinks }) | Unfinished> {
  const job = await counting();
  const count = counterIn(job);
  const links = await inBackground("links", (options) => job.readLinks(source, options));
  if (links instanceof Unfinished) return links;
  const work = async ({ signal }: JobOptions) => ({ ...(await count(links, { ...how, signal })), links });
  return inBackground(`${count.name} ${links.id} ${how.by} ${how.kind}`, work);
}

const edgesOf = (request: AppRequest) => countedLinks(request, (job) => job.countEdges, { by: choicesOf(request).by });

function nodesOf(request: AppRequest) {
  const { by, kind, period = ONE_PERIOD } = choicesOf(request);
  return countedLinks(request, (job) => job.measureDomains, { by: period === ONE_PERIOD ? undefined : by, kind });
}

function platformsOf(request: AppRequest) {
  const { by, kind } = choicesOf(request);
  return countedLinks(request, (job) => job.countPlatforms, { by, kind });
}

export const LINK_ENDPOINTS = {
  /** Null for an archive until the user has said that it may be read, since that can take hours. */
  async linkPeriods(request: AppRequest) {
    if (!request.source.collections && !request.query.has("read")) return null;
    return after(edgesOf(request), ({ periods, links: { id, failures } }) => {
      return { by: choicesOf(request).by, periods, id, failures, name: request.source.name };
    });
  },
  graph: (request: AppRequest) =>
    after(edgesOf(request), async ({ table }) => {
      const choices = choicesOf(request);
      return (await querying()).drawnGraph({ ...choices, table, period: choices.period ?? ONE_PERIOD });
    }),
  edges: (request: AppRequest) =>
    after(edgesOf(request), async ({ table }) => {
      const { query } = request;
      const skip = { matching: skipIn(query), in: skipIn(query, "skip-in"), out: skipIn(query, "skip-out") };
      return (await querying()).listedEdges({ ...choicesOf(request), table }, skip);
    }),
  pageRank: (request: AppRequest) =>
    after(nodesOf(request), async ({ table }) => {
      const { query, signal } = request;
      const [period, domain] = [required(query, "period"), required(query, "domain")];
      return (await querying()).pageRankOf({ table, period, domain, signal });
    }),
  platforms: (request: AppRequest) => after(platformsOf(request), ({ rows }) => ({ rows, by: choicesOf(request).by })),
};

export const LINK_ACTIONS = {
  /** Stops the reading of the pages, or lets them be read again. */
  forgetLinks: ({ stopInBackground }: AppRequest) => stopInBackground("links"),
};

export const LINK_TABLES = {
  async graph(request: AppRequest): Promise<Rows<unknown>> {
    return (await querying()).edgeRows({ ...choicesOf(request), table: (await finished(request, edgesOf)).table });
  },
  async domains(request: AppRequest): Promise<Rows<unknown>> {
    return (await querying()).nodeRows({ ...choicesOf(request), table: (await finished(request, nodesOf)).table });
  },
  async platforms(request: AppRequest): Promise<Rows<unknown>> {
    const { rows } = await finished(request, platformsOf);
    return summaryRows((await import("../jobs/platforms/platforms.js")).platformColumns(), {}, async function* () {
      yield* rows;
    });
  },
};
