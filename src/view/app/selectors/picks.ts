// Turns picks in the page into fields and rows, by the server's suggestions.
import { useEffect, useRef, useState } from "preact/hooks";
import { currentParams, type Params } from "../address.js";
import { fetchApi } from "../requests.js";
import { editDraft } from "./draft.js";
import {
  currentFields,
  editField,
  type FieldOrigin,
  filled,
  nameFor,
  type Suggested,
  setFields,
  withSelector,
} from "./fields.js";

/** What the next pick in the page is for: a new field, the containers, or an alternative for the field at this index. */
export type Target = "field" | "each" | number;

/** The selectors that were found for the last pick, one of which is in use. */
interface Offer {
  target: "each" | number;
  suggestions: Suggested[];
  used: Suggested;
  origin: Omit<FieldOrigin, "means">;
  /** The element that was clicked, to which "Narrower" leads back. */
  clicked: number;
  /** The name that the field was given, which follows the selector until the user changes it. */
  name?: string;
}

export interface Picks {
  target: Target;
  offer?: Offer;
  /** That a selector is being sought, or why none was found. */
  status?: { isBusy: true } | { problem: string };
  /** Says what the next pick is for, and cancels one that is under way. */
  aim(target: Target): void;
  pick(element: number, isExact: boolean): void;
  /** Puts another element in the place of the last pick. */
  repick(element: number): void;
  use(suggestion: Suggested): void;
  /** Forgets the last pick, as when the fields have moved. */
  forget(): void;
}

function suggestionsFor(
  { means: _, ...origin }: Offer["origin"] & Partial<FieldOrigin>,
  more: Params,
): Promise<Suggested[]> {
  const { scope, pages } = currentParams();
  return fetchApi("suggest", { ...origin, scope, pages, ...more });
}

/** Puts the offer's selector where it belongs, in place of that of the `earlier` offer. */
function apply(offer: Offer, earlier?: Offer): Offer {
  const { target, used, origin } = offer;
  if (target === "each") {
    editDraft({ each: used.selector });
    return offer;
  }
  const fields = currentFields();
  const field = fields[target];
  const isUnnamed = !field || field.name === earlier?.name;
  const name = isUnnamed ? nameFor(used, fields.toSpliced(target, 1)) : field.name;
  const made = withSelector(
    { selectors: [], ...field, name },
    used.selector,
    { ...origin, means: used.means },
    earlier?.used.selector,
  );
  setFields(fields.toSpliced(target, 1, made));
  return { ...offer, name: isUnnamed ? name : undefined };
}

const TAKES_NO_TEXT = ["link", "image", "date"];

/** Makes each picked selector again for these rows, from the element that it was picked at. */
async function redoFields(each: string | undefined, signal: AbortSignal): Promise<void> {
  for (const [selector, origin] of currentFields().flatMap(({ origins = {} }) => Object.entries(origins))) {
    if (origin.each === each) continue;
    // Rows that are half typed, or match nothing in that page, leave the field as it is. The preview says so.
    const found = await suggestionsFor({ ...origin, each }, { anywhere: "yes" }).catch(() => []);
    if (signal.aborted) return;
    const best = found.find(({ means }) => (TAKES_NO_TEXT.includes(origin.means) ? means === origin.means : true));
    const index = currentFields().findIndex(({ origins }) => origins?.[selector] && origins[selector].each !== each);
    if (best) editField(index, (field) => withSelector(field, best.selector, { ...origin, each }, selector));
  }
}

export function usePicks(capture: Pick<FieldOrigin, "url" | "at" | "nth">, each: string | undefined): Picks {
  const [target, setTarget] = useState<Target>("field");
  const [offer, setOffer] = useState<Offer>();
  const [status, setStatus] = useState<Picks["status"]>();
  const cancels = useRef(0);
  /** Picks take effect in the order of their clicks. */
  const queue = useRef<Promise<void>>(Promise.resolve());

  useEffect(() => {
    const stop = new AbortController();
    setOffer((last) => (last?.target === "each" ? last : undefined));
    redoFields(each, stop.signal);
    return () => stop.abort();
  }, [each]);
  // An offer's elements are those of its own page.
  useEffect(() => () => setOffer(undefined), [capture.url, capture.at, capture.nth]);
  useEffect(() => () => void cancels.current++, []);

  function seek(to: Target, element: number, isExact: boolean, earlier?: Offer): void {
    const round = cancels.current;
    setTarget("field");
    queue.current = queue.current.then(async () => {
      if (round !== cancels.current) return;
      setStatus({ isBusy: true });
      const origin = { ...capture, element, exact: isExact ? ("yes" as const) : undefined, each: currentParams().each };
      try {
        const field = typeof to === "number" ? currentFields()[to] : undefined;
        const besides = field && filled(field).filter((selector) => selector !== earlier?.used.selector);
        const suggestions = await suggestionsFor(origin, { container: to === "each" ? "yes" : undefined, besides });
        if (round !== cancels.current) return;
        const [used] = suggestions;
        if (!used) throw new Error("No selector was found for that element. Pick one around it.");
        const place = to === "field" ? currentFields().length : to;
        setOffer(apply({ target: place, suggestions, used, origin, clicked: earlier?.clicked ?? element }, earlier));
        setStatus(undefined);
      } catch (error) {
        if (round === cancels.current) setStatus({ problem: (error as Error).message });
      }
    });
  }

  function aim(next: Target): void {
    cancels.current++;
    setStatus(undefined);
    setTarget(next);
  }

  return {
    target,
    offer,
    status,
    aim,
    pick: (element, isExact) => seek(target, element, isExact),
    repick: (element) =>
      offer && seek(offer.target, element, element !== offer.clicked || offer.target === "each", offer),
    use: (used) => offer && setOffer(apply({ ...offer, used }, offer)),
    forget() {
      aim("field");
      setOffer(undefined);
    },
  };
}
