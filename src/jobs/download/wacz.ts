// Packs the run's files as they were captured.
import { isFiled } from "../../archives/addresses.js";
import { type PackagedCapture, writeWacz } from "../../collection/wacz.js";
import { surtKey } from "../../formats/cdxj.js";
import { BacktrawlError, type Failure } from "../../model/errors.js";
import { chunksOfFile, digestOfFile } from "./folder.js";
import { changedError, type GivenCaptures } from "./given.js";
import type { ClaimedOutput } from "./outputs.js";

type OnFailure = (failure: Failure) => void;

const MADE_UP = "backtrawl made this redirect. The address led to this location, by responses that were not kept.";

async function* capturesOf(given: GivenCaptures, onFailure: OnFailure): AsyncGenerator<PackagedCapture> {
  const { folder } = given;
  for await (const { fetched, file, page } of given.all()) {
    const { url, instant, readFrom, archive, status, headers, isPrivate, ending = "" } = fetched;
    const path = folder.originalOf(file);
    if ((await digestOfFile(path).catch(() => "")) !== file.sha256) {
      const error = new BacktrawlError(`It is not in the WACZ. ${changedError().message}`);
      onFailure({ input: folder.pathOf(file), error });
      continue;
    }
    const isAsset = page.depth > 0 || !(ending.endsWith("html") || headers["content-type"]?.includes("pdf"));
    // A path on this machine is nothing to publish.
    const origin = {
      date: new Date(instant),
      readFrom,
      isPrivate,
      archive: archive && isFiled(archive) ? undefined : archive,
    };
    yield { ...origin, url, status, headers, isAsset, body: () => chunksOfFile(path) };
    // Without these, a viewer finds nothing at the address that a page names.
    for (const asked of given.addressesOf(file, instant)) {
      if (surtKey(asked) === surtKey(url)) continue;
      const redirect = { status: 302, headers: { location: url, "x-backtrawl-note": MADE_UP } };
      yield { ...origin, ...redirect, archive: undefined, url: asked, async *body() {} };
    }
  }
}

export async function packWacz(
  given: GivenCaptures,
  output: ClaimedOutput,
  signal: AbortSignal | undefined,
  onFailure: OnFailure,
): Promise<void> {
  async function* captures(): AsyncGenerator<PackagedCapture> {
    yield* capturesOf(given, onFailure);
    output.beforeReplacing();
  }
  await writeWacz(String(output.destination), captures(), { signal });
  output.afterReplacing();
}
