// Whether our own network works. A computer that is offline is told that every name is unknown.

import dns from "node:dns";
import { isIP } from "node:net";
import { parse as parseHost } from "tldts";
import { hostOf } from "../../model/sites.js";
import { isPublicIp } from "../../net/addresses.js";
import { sleep } from "../../net/waiting.js";

/** The inputs that follow get so long to begin. */
const SETTLING_MS = 100;

interface NetworkOptions {
  /** The addresses of the archives' servers. */
  archives: readonly string[];
  /** Whether an archive, or a URL that answered before, answers now. */
  answers(address: string): Promise<boolean>;
  signal: AbortSignal;
}

const isInternetName = (host: string): boolean => !isIP(host) && Boolean(parseHost(host).isIcann);

/** A connection that is kept open says nothing of the name service, so the name is looked up again. */
async function isOnInternet(host: string): Promise<boolean> {
  const found = isInternetName(host) ? await dns.promises.lookup(host, { all: true }).catch(() => []) : [];
  return found.some(({ address }) => isPublicIp(address));
}

/** The servers that may speak for the network, and those who wait for one to answer. */
interface Witnesses {
  count(host: string): Promise<boolean>;
  waiting: ((works: boolean) => void)[];
  /** The last URL that answered and may count. */
  last?: string;
}

/**
 * The network works if a server of this run answers after the name was called unknown. For a name on the internet,
 * that must be a server on the internet. Only when no other request is under way is one asked for the purpose.
 */
export class Network {
  readonly #internet: Witnesses = { count: isOnInternet, waiting: [] };
  readonly #any: Witnesses = { count: async () => true, waiting: [] };
  #underWay = 0;
  #isAsking = false;

  constructor(readonly options: NetworkOptions) {}

  /** Wraps each request to a site, with its wait for a turn. */
  async watch<T>(url: string, request: () => Promise<T>): Promise<T> {
    this.#underWay++;
    try {
      const response = await request();
      const host = hostOf(url);
      for (const witnesses of isInternetName(host) ? [this.#internet, this.#any] : [this.#any]) {
        witnesses.last = url;
        const earlier = witnesses.waiting.splice(0);
        if (earlier.length > 0 && (await witnesses.count(host))) for (const tell of earlier) tell(true);
        else witnesses.waiting.push(...earlier);
      }
      return response;
    } finally {
      this.#underWay--;
      void this.#askIfIdle();
    }
  }

  /** Whether the network works well enough to believe that this name is unknown. */
  worksFor(host: string): Promise<boolean> {
    return new Promise((resolve) => {
      (isInternetName(host) ? this.#internet : this.#any).waiting.push(resolve);
      void this.#askIfIdle();
    });
  }

  async #askIfIdle(): Promise<void> {
    const both = [this.#internet, this.#any];
    if (this.#isAsking || this.#underWay > 0 || both.every(({ waiting }) => waiting.length === 0)) return;
    this.#isAsking = true;
    await sleep(SETTLING_MS, this.options.signal).catch(() => {});
    for (const witnesses of this.#underWay > 0 ? [] : both) {
      const earlier = witnesses.waiting.splice(0);
      const works = earlier.length > 0 && (await this.#someAnswers(witnesses));
      for (const tell of earlier) tell(works);
    }
    this.#isAsking = false;
    void this.#askIfIdle();
  }

  async #someAnswers({ count, last }: Witnesses): Promise<boolean> {
    const { archives, answers } = this.options;
    for (const address of last ? [last, ...archives] : archives) {
      if ((await count(hostOf(address))) && (await answers(address).catch(() => false))) return true;
    }
    return false;
  }
}
