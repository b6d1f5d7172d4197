import { useEffect, useState } from "preact/hooks";
import { address, type Params } from "./address.js";
import type { ActionResponses, ApiResponses, Unfinished } from "./server-types.js";

export interface Loading<T> {
  /** The last response, which stays while the next one loads. */
  value?: T;
  error?: string;
  busy: boolean;
  /** How far long work has come. */
  work?: Unfinished;
  retry(): void;
  /** Repeats the request, and keeps the last response on the screen meanwhile. */
  refresh(): void;
}

/** The server's response, or an error with its message. */
export async function request(url: string, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init).catch(() => {
    throw new Error("The server doesn't respond. Check that backtrawl view is still running in the terminal.");
  });
  if (response.ok) return response;
  // Node itself refuses an address that is too long, with no message.
  throw new Error(response.status === 431 ? "This address is too long." : (await response.json()).error);
}

async function fetched<T>(url: string, signal?: AbortSignal, onWork?: (work: Unfinished) => void): Promise<T> {
  for (;;) {
    const response = await request(url, { signal });
    const body = await response.json();
    if (response.status !== 202) return body;
    onWork?.(body);
  }
}

export const fetchApi = <Name extends keyof ApiResponses>(name: Name, params: Params): Promise<ApiResponses[Name]> =>
  fetched(address(`/api/${name}`, params));

/** Starts or stops work on the server. */
export async function act<Name extends keyof ActionResponses>(
  name: Name,
  params: Params = {},
): Promise<ActionResponses[Name]> {
  return (
    await request(address(`/actions/${name}`, params), { method: "POST", headers: { "x-backtrawl": "1" } })
  ).json();
}

/** The server's response, requested again whenever the parameters change. With `null` for those, no request is made. */
export function useApi<Name extends keyof ApiResponses>(
  name: Name,
  params: Params | null = {},
): Loading<ApiResponses[Name]> {
  const url = params && address(`/api/${name}`, params);
  const [state, setState] = useState<Partial<Loading<ApiResponses[Name]>> & { url?: string }>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    if (!url) return setState({});
    const stop = new AbortController();
    fetched<ApiResponses[Name]>(url, stop.signal, (work) =>
      setState((last) => ({ ...last, url: undefined, work })),
    ).then(
      (value) => stop.signal.aborted || setState({ url, value }),
      (error: Error) => stop.signal.aborted || setState({ url, error: error.message }),
    );
    return () => stop.abort();
  }, [url, round]);
  const refresh = (): void => setRound((last) => last + 1);
  function retry(): void {
    setState({});
    refresh();
  }
  const busy = url !== null && state.url !== url;
  return url ? { ...state, error: busy ? undefined : state.error, busy, retry, refresh } : { busy, retry, refresh };
}

/** Without the last response, for where that would pass for the response to the new request. */
export const latest = <T>(loading: Loading<T>): Loading<T> =>
  loading.busy ? { ...loading, value: undefined } : loading;
