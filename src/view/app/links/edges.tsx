// The lists beside the graph. They come from all of its rows, whether drawn or not.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { counted, figure } from "../../../model/figures.js";
import { changed, type Params } from "../address.js";
import { Loaded } from "../parts/loaded.js";
import { Pager } from "../parts/pager.js";
import { useApi } from "../requests.js";
import type { ApiResponses } from "../server-types.js";

type Listed = ApiResponses["edges"];
type List = Extract<Listed, { matching: unknown }>["matching"];

/** The parameters that choose a domain, with each list at its start. */
export const choosing = (domain: string | undefined): Params => ({
  ...{ domain, skip: undefined },
  ...{ "skip-in": undefined, "skip-out": undefined },
});

/** `ends` names the columns of the source and the target. One without a name is left out. */
function EdgeTable({ list, ends, param }: { list: List; ends: [string, string]; param?: string }): JSX.Element {
  const rowOf = ([source, target, links]: List["rows"][number], index: number): JSX.Element => (
    <tr key={index}>
      {[source, target].map(
        (domain, end) =>
          ends[end] && (
            <td key={end}>
              <a href={changed(choosing(domain))}>{domain}</a>
            </td>
          ),
      )}
      <td class="number">{figure(links)}</td>
    </tr>
  );
  // Until a new period's list comes, the old one stays as it is, so that a step of the slider is quick.
  const rows = useMemo(() => list.rows.map(rowOf), [list]);
  return (
    <>
      <div key={list.skip} class="rows">
        <table>
          <thead>
            <tr>
              {ends.map((end) => end && <th key={end}>{end}</th>)}
              <th class="number">Links</th>
            </tr>
          </thead>
          <tbody>{rows}</tbody>
        </table>
      </div>
      <Pager list={list} total={list.edges} param={param} />
    </>
  );
}

function Neighbours({ list, side }: { list: List; side: "in" | "out" }): JSX.Element {
  return (
    <section aria-label={`Links ${side}`} class={list.edges > 0 ? "filled" : undefined}>
      <h4>
        {counted(list.links, "link")} {side === "in" ? "in, from" : "out, to"} {counted(list.edges, "domain")}
      </h4>
      {list.edges > 0 && (
        <EdgeTable list={list} ends={side === "in" ? ["From", ""] : ["", "To"]} param={`skip-${side}`} />
      )}
    </section>
  );
}

function PageRank({ params }: { params: Params }): JSX.Element {
  return (
    <Loaded from={useApi("pageRank", params)} doing="Working out PageRank">
      {(rank) => (
        <p class="quiet">
          {rank ? `PageRank ${rank.value.toPrecision(3)}, in place ${figure(rank.higher + 1)}` : "It has no edge here."}
        </p>
      )}
    </Loaded>
  );
}

interface Props {
  listed: Listed;
  /** The choices that the graph was asked with. */
  params: Params;
  isDrawn: boolean;
}

export function Edges({ listed, params, isDrawn }: Props): JSX.Element {
  if (listed.selected === undefined) {
    if (listed.matching.edges === 0) return <p class="empty">No links match.</p>;
    return (
      <div class="edges">
        <EdgeTable list={listed.matching} ends={["From", "To"]} />
      </div>
    );
  }
  return (
    <div class="edges">
      <header>
        <h3>{listed.label}</h3>
        <a href={changed(choosing(undefined))}>All domains</a>
      </header>
      <PageRank params={{ ...params, domain: listed.selected }} />
      {!isDrawn && listed.in.edges + listed.out.edges > 0 && (
        <p class="note">The drawing has no room for this domain.</p>
      )}
      <Neighbours list={listed.in} side="in" />
      <Neighbours list={listed.out} side="out" />
    </div>
  );
}
