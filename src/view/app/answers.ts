import { useEffect, useState } from "preact/hooks";
import { address, type Params } from "./address.js";
import type { ApiResponses } from "./server-types.js";

export interface Loading<T> {
  /** The last answer, which stays while the next one loads. */
  value?: T;
  error?: string;
  busy: boolean;
  /** How much of long work is done, from 0 to 1. */
  share?: number;
  retry(): void;
}

async function fetched<T>(url: string, signal?: AbortSignal, onShare?: (share?: number) => void): Promise<T> {
  for (;;) {
    const response = await fetch(url, { signal }).catch(() => {
      throw new Error("The server doesn't answer. Is backtrawl view still running?");
    });
    const body = await response.json();
    if (!response.ok) throw new Error(body.error);
    if (response.status !== 202) return body;
    onShare?.(body.share);
  }
}

export const ask = <Name extends keyof ApiResponses>(name: Name, params: Params): Promise<ApiResponses[Name]> =>
  fetched(address(`/api/${name}`, params));

/** The server's answer, asked again whenever the parameters change. With `null` for those, nothing is asked. */
export function useAnswer<Name extends keyof ApiResponses>(
  name: Name,
  params: Params | null = {},
): Loading<ApiResponses[Name]> {
  const url = params && address(`/api/${name}`, params);
  const [state, setState] = useState<Partial<Loading<ApiResponses[Name]>> & { url?: string }>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    if (!url) return setState({});
    const stop = new AbortController();
    fetched<ApiResponses[Name]>(url, stop.signal, (share) => setState((last) => ({ ...last, share }))).then(
      (value) => stop.signal.aborted || setState({ url, value }),
      (error: Error) => stop.signal.aborted || setState({ url, error: error.message }),
    );
    return () => stop.abort();
  }, [url, round]);
  function retry(): void {
    setState({});
    setRound(round + 1);
  }
  const busy = url !== null && state.url !== url;
  return url ? { ...state, error: busy ? undefined : state.error, busy, retry } : { busy, retry };
}
