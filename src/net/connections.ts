// Archives throttle new connections apart from requests, so each is opened in a turn of its own and then reused.
import { type Connection, openConnection, routeKey } from "./agents.js";
import { faultOf } from "./faults.js";
import { type FetchRequest, type FetchResponse, type NetOptions, type Policy, urlOf } from "./fetcher.js";
import { takeTurn } from "./politeness.js";
import { CONNECTIONS_BUCKET, type RateLimiter } from "./rate-limiter.js";
import { abortable, condition, keyedSemaphore } from "./waiting.js";

/** How much one archive may be asked, by all processes that share the rate limiter. */
export interface ArchiveLimits {
  /** Requests a minute in the bucket. */
  perMinute: number;
  /** New connections a minute, over all buckets. */
  connectionsPerMinute: number;
}

type ConnectionEnd = "used" | "ended by the server" | "never connected";

/** This thread's connections to one origin, for all of its buckets. */
class OriginConnections {
  /** The last to be used is taken first, so that spare ones time out. */
  readonly #idle: Connection[] = [];
  /** How many connections may be opened without another turn. */
  #granted = 0;
  /** Requests that have a connection or wait for one. */
  #users = 0;
  /** The turn that is being waited for. It outlasts the request that asked for it, since the next will need it too. */
  #asking: AbortController | undefined;
  #failure: { error: unknown } | undefined;
  readonly #changed = condition();
  readonly #queue = keyedSemaphore();

  /** An open connection that is free, or else a new one after `turn`, whichever comes first. */
  async take(request: FetchRequest, turn: (signal: AbortSignal) => Promise<void>): Promise<Connection> {
    const leave = await this.#queue("", 1, request.signal);
    this.#users++;
    try {
      for (;;) {
        for (let idle = this.#idle.pop(); idle; idle = this.#idle.pop()) if (idle.isOpen()) return idle;
        if (this.#granted > 0) {
          this.#granted--;
          return await openConnection(request.publicOnly);
        }
        const failure = this.#failure;
        this.#failure = undefined;
        if (failure) throw failure.error;
        if (!this.#asking) this.#ask(turn);
        await abortable(this.#changed.wait(), request.signal);
      }
    } catch (error) {
      this.#leave();
      throw error;
    } finally {
      leave();
    }
  }

  giveBack(connection: Connection, how: ConnectionEnd): void {
    // A server that ends each connection leaves no way to reuse it, and so expects another.
    if (how === "ended by the server") this.#granted++;
    // Retries space out such tries. Turns for them too would only delay the news of an outage.
    else if (how === "never connected") this.#granted = 1;
    else this.#idle.push(connection);
    this.#changed.notify();
    this.#leave();
  }

  async #ask(turn: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const asking = new AbortController();
    this.#asking = asking;
    try {
      await turn(asking.signal);
      this.#granted++;
    } catch (error) {
      if (!asking.signal.aborted) this.#failure = { error };
    }
    if (this.#asking === asking) this.#asking = undefined;
    this.#changed.notify();
  }

  #leave(): void {
    if (--this.#users > 0) return;
    this.#asking?.abort();
    this.#asking = undefined;
  }
}

const origins = new Map<string, OriginConnections>();

function connectionsFor(request: FetchRequest): OriginConnections {
  // A guarded request must never reuse a connection to a private address.
  const key = `${urlOf(request).origin} ${routeKey(request.publicOnly)}`;
  const connections = origins.get(key) ?? new OriginConnections();
  origins.set(key, connections);
  return connections;
}

/** A server that ends the connection with an error may be shedding load, so that gives no right to another. */
const endAfter = ({ status, headers }: FetchResponse): ConnectionEnd =>
  /\bclose\b/i.test(headers.connection ?? "") && (status < 400 || status === 404) ? "ended by the server" : "used";

const endAfterError = (error: unknown): ConnectionEnd =>
  /^(refused|unknownHost|unreachable)$/.test(faultOf(error) ?? "") ? "never connected" : "used";

/** Holds each request to an archive to its bucket's rate and its host's pauses, and gives it a connection. */
export function archivePoliteness(
  limiter: RateLimiter,
  bucket: string,
  limitsOf: () => Promise<ArchiveLimits>,
  onNotice: NetOptions["onNotice"],
): Policy {
  const takeGate = keyedSemaphore();

  /** One request at a time goes through this, so that those that wait for their turn hold no connections. */
  async function connectionInTurn(request: FetchRequest, limits: ArchiveLimits): Promise<Connection> {
    const connections = connectionsFor(request);
    const connection = await connections.take(request, (signal) =>
      takeTurn({ ...request, signal }, limiter, CONNECTIONS_BUCKET, limits.connectionsPerMinute, onNotice),
    );
    try {
      // The turn comes last, so that a wait for the connection can't bring two requests closer together.
      await takeTurn(request, limiter, bucket, limits.perMinute, onNotice);
      return connection;
    } catch (error) {
      connections.giveBack(connection, "used");
      throw error;
    }
  }

  return (next) => async (request) => {
    const limits = await abortable(limitsOf(), request.signal);
    if (limits.connectionsPerMinute === Infinity) {
      await takeTurn(request, limiter, bucket, limits.perMinute, onNotice);
      return next(request);
    }
    const leave = await takeGate(urlOf(request).host, 1, request.signal);
    const connection = await connectionInTurn(request, limits).finally(leave);
    const giveBack = (how: ConnectionEnd): void => connectionsFor(request).giveBack(connection, how);
    try {
      const response = await next({ ...request, dispatcher: connection.dispatcher });
      response.ended.then(() => giveBack(endAfter(response)));
      return response;
    } catch (error) {
      giveBack(endAfterError(error));
      throw error;
    }
  };
}
