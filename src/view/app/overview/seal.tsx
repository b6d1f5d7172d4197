import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { counted } from "../../../model/figures.js";
import { Loaded } from "../parts/loaded.js";
import { act, useApi } from "../requests.js";
import type { ApiResponses } from "../server-types.js";
import { fileName, momentOf } from "../words.js";

const PROBLEMS_SHOWN = 5;
/** How often the server is asked whether a file has changed, in milliseconds. */
const LOOK_EVERY = 10_000;

function Verdict({ source, name }: { source: number; name: string }): JSX.Element {
  const verdict = useApi("seal", { source });
  const { busy, refresh, retry } = verdict;
  useEffect(() => {
    if (busy) return undefined;
    const look = (): void => void (document.hidden || refresh());
    const timer = setInterval(look, LOOK_EVERY);
    addEventListener("focus", look);
    return () => {
      clearInterval(timer);
      removeEventListener("focus", look);
    };
  }, [busy]);
  return (
    <Loaded from={verdict} doing={`${name}Checking every file`}>
      {({ ok, sealed, files, problems, notes, stamps, checked }) => {
        const stamp = stamps.find(({ trusted }) => trusted);
        return (
          <div role="status">
            <strong class={ok ? "good" : sealed ? "bad" : undefined}>
              {name}
              {ok ? "Verifies" : sealed ? "Does not verify" : "Not sealed"}
            </strong>
            {ok && stamp && <p class="quiet">{`${counted(files, "file")}, unchanged since ${momentOf(stamp.time)}`}</p>}
            {[...problems, ...notes].slice(0, PROBLEMS_SHOWN).map((text) => (
              <p key={text} class="quiet">
                {text}
              </p>
            ))}
            {problems.length + notes.length > PROBLEMS_SHOWN && <p class="quiet">backtrawl verify lists the rest.</p>}
            {sealed && (
              <p class="quiet">
                Checked at {momentOf(checked)}.{" "}
                <button type="button" class="link" onClick={() => act("checkSealAgain", { source }).then(retry, retry)}>
                  Check again
                </button>
              </p>
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

export function Seal({ sources }: { sources: ApiResponses["overview"]["sources"] }): JSX.Element {
  const files = sources.filter(({ isFolder }) => !isFolder).length;
  return (
    <section class="card seal" aria-label="Seal">
      <span>Seal</span>
      {sources.map(
        ({ path, isFolder }, index) =>
          isFolder && <Verdict key={path} source={index} name={sources[1] ? `${fileName(path)}: ` : ""} />,
      )}
      {files === sources.length && <strong>Not checked</strong>}
      {files > 0 && <p class="quiet">A seal covers a folder. To check a file's, open its folder.</p>}
    </section>
  );
}
