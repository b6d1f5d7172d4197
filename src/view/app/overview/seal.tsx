import type { JSX } from "preact";
import { useAnswer } from "../answers.js";
import { Loaded } from "../parts/loaded.js";
import type { ApiResponses } from "../server-types.js";
import { counted, fileName, momentOf } from "../words.js";

const PROBLEMS_SHOWN = 5;

function Verdict({ source, name }: { source: number; name: string }): JSX.Element {
  return (
    <Loaded from={useAnswer("seal", { source })} doing={`${name}Checking every file`}>
      {({ ok, files, problems, notes, stamps, checked }) => {
        const stamp = stamps.find(({ trusted }) => trusted);
        return (
          <div role="status" title={`Checked at ${momentOf(checked)}`}>
            <strong class={ok ? "good" : "bad"}>
              {name}
              {ok ? "Verifies" : "Does not verify"}
            </strong>
            {ok && stamp && <p class="quiet">{`${counted(files, "file")}, unchanged since ${momentOf(stamp.time)}`}</p>}
            {[...problems, ...notes].slice(0, PROBLEMS_SHOWN).map((text) => (
              <p key={text} class="quiet">
                {text}
              </p>
            ))}
            {problems.length + notes.length > PROBLEMS_SHOWN && <p class="quiet">backtrawl verify lists the rest.</p>}
          </div>
        );
      }}
    </Loaded>
  );
}

export function Seal({ sources }: { sources: ApiResponses["overview"]["sources"] }): JSX.Element {
  const unsealed = sources.filter(({ sealed }) => !sealed).length;
  return (
    <section class="card seal" aria-label="Seal">
      <span>Seal</span>
      {sources.map(
        ({ path, sealed }, index) =>
          sealed && <Verdict key={path} source={index} name={sources[1] ? `${fileName(path)}: ` : ""} />,
      )}
      {unsealed === sources.length ? (
        <strong>Not sealed</strong>
      ) : (
        unsealed > 0 && <p class="quiet">Not sealed: {counted(unsealed, "other input")}</p>
      )}
    </section>
  );
}
