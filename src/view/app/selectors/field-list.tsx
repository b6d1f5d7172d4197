import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { counted, figure } from "../../../model/figures.js";
import { Typed } from "../parts/typed.js";
import type { Loading } from "../requests.js";
import type { ApiResponses } from "../server-types.js";
import { editDraft } from "./draft.js";
import {
  colourOf,
  columnsOf,
  currentFields,
  editField,
  type Field,
  nameFor,
  type Suggested,
  setFields,
} from "./fields.js";
import type { Picks } from "./picks.js";
import { neighboursOf } from "./pointing.js";

function inWords({ means, matches }: Suggested): string {
  const words: Record<Suggested["means"], string> = {
    text: "the whole text",
    authors: "the authors",
    one: "this one alone",
    alike: matches > 1 ? `all ${figure(matches)} like it` : "all like it",
    rows: counted(matches, "row"),
    link: matches > 1 ? `all ${figure(matches)} link addresses` : "link address",
    image: matches > 1 ? `all ${figure(matches)} image addresses` : "image address",
    date: "exact date",
  };
  return words[means];
}

/** What the last pick was taken to mean, and the ways to change that. */
export function Others({ picks, page }: { picks: Picks; page: Document | undefined }): JSX.Element | null {
  if (!picks.offer) return null;
  const { used, suggestions, clicked } = picks.offer;
  const { wider, narrower } = page ? neighboursOf(page, used.element, clicked) : {};
  const step = (text: string, element: number | undefined): JSX.Element => (
    <button
      type="button"
      disabled={element === undefined}
      onClick={() => element !== undefined && picks.repick(element)}
    >
      {text}
    </button>
  );
  const others = suggestions.filter((one) => one !== used);
  return (
    <>
      <p class="others quiet">
        <span>
          Gives {inWords(used)}.{used.tried > 0 && ` Holds in ${used.holds} of ${counted(used.tried, "other page")}.`}
        </span>
        {step("Wider", wider)}
        {step("Narrower", narrower)}
      </p>
      {others.length > 0 && (
        <p class="others quiet">
          Or take
          {others.map((other) => (
            <button key={other.selector} type="button" title={other.value} onClick={() => picks.use(other)}>
              {inWords(other)} <code>{other.selector}</code>
            </button>
          ))}
        </p>
      )}
    </>
  );
}

function Value({ found, busy }: { found: ApiResponses["values"][number]; busy: boolean }): JSX.Element {
  const { value, outcome, filled, rows, name } = found;
  if (!value) {
    return (
      <p class="bad" aria-busy={busy}>
        {outcome === "empty" ? "It matches in this page, but is empty" : "Nothing in this page"}
      </p>
    );
  }
  const words = value.split(" ").length;
  const facts = [rows > 1 && `In ${figure(filled)} of ${counted(rows, "row")}`, words > 30 && counted(words, "word")];
  return (
    <div aria-busy={busy}>
      {/* A long value scrolls, which the keyboard can do too. */}
      <section class="whole-value" aria-label={`Value of ${name}`} tabIndex={words > 30 ? 0 : undefined}>
        {value}
      </section>
      <p class="quiet">{facts.filter(Boolean).join(", ")}</p>
    </div>
  );
}

interface Props {
  fields: Field[];
  /** What the fields give in the page that is shown. */
  values: Loading<ApiResponses["values"]>;
  picks: Picks;
  page: Document | undefined;
}

function FieldEditor({ fields, values, index, picks, page }: Props & { index: number }): JSX.Element {
  const { name, selectors, optional = false } = fields[index] as Field;
  const { target, offer } = picks;
  const column = columnsOf(fields)[index];
  const found = values.value?.find((one) => one.name === column);
  const item = useRef<HTMLLIElement>(null);
  // Only the list scrolls, so that on a phone the page stays under the finger.
  useEffect(() => {
    const list = item.current?.closest(".field-list");
    if (offer?.target !== index || !list || !item.current) return;
    list.scrollBy(0, item.current.getBoundingClientRect().bottom - list.getBoundingClientRect().bottom + 8);
  }, [offer, found?.value]);
  function remove(at: number): void {
    if (selectors.length > 1) editField(index, (own) => ({ selectors: own.selectors.toSpliced(at, 1) }));
    else setFields(currentFields().toSpliced(index, 1));
    picks.forget();
  }
  return (
    <li ref={item} style={{ "--colour": colourOf(index) }}>
      <div class="line">
        <Typed
          label={`Name of field ${index + 1}`}
          class="name"
          value={name}
          onType={(text) => editField(index, () => ({ name: text }))}
        />
        <label class="tick" title="scrape goes on past a page that lacks this field">
          <input
            type="checkbox"
            checked={optional}
            onChange={() => editField(index, () => ({ optional: !optional || undefined }))}
          />{" "}
          optional
        </label>
      </div>
      {column !== name.trim() && (
        <p class="note" role="status">
          That name is taken, or can't be a column's. This field's column is “{column}”.
        </p>
      )}
      {selectors.map((selector, at) => (
        <div key={at} class="line">
          {at > 0 && <span class="quiet">else</span>}
          <Typed
            label={`Selector ${at + 1} of ${column}`}
            class="code"
            placeholder="CSS or XPath"
            value={selector}
            onType={(text) => editField(index, (own) => ({ selectors: own.selectors.with(at, text) }))}
          />
          <button
            type="button"
            class="plain"
            title="Remove"
            aria-label={`Remove selector ${at + 1} of ${column}`}
            onClick={() => remove(at)}
          >
            ✕
          </button>
        </div>
      ))}
      {found && <Value found={found} busy={values.busy} />}
      {offer?.target === index && selectors.includes(offer.used.selector) && <Others picks={picks} page={page} />}
      <p class="others quiet">
        Alternative:
        <button
          type="button"
          aria-label={`Pick an alternative for ${column}`}
          aria-pressed={target === index}
          onClick={() => picks.aim(target === index ? "field" : index)}
        >
          pick
        </button>
        <button
          type="button"
          aria-label={`Type an alternative for ${column}`}
          onClick={() => editField(index, (own) => ({ selectors: [...own.selectors, ""] }))}
        >
          type
        </button>
      </p>
    </li>
  );
}

export function FieldList(props: Props): JSX.Element {
  const { fields, picks } = props;
  function clear(): void {
    picks.forget();
    editDraft({ fields: undefined, each: undefined, "keep-going": undefined });
  }
  return (
    <div class="field-list">
      {fields.length === 0 && <p class="empty">No fields yet. Click a headline, a name or a paragraph in the page.</p>}
      <ol class="fields">
        {fields.map((_, index) => (
          <FieldEditor key={index} {...props} index={index} />
        ))}
      </ol>
      <p class="line">
        <button type="button" onClick={() => setFields([...fields, { name: nameFor({}, fields), selectors: [""] }])}>
          Type a field
        </button>
        {fields.length > 1 && (
          <button type="button" class="plain" onClick={clear}>
            Remove all
          </button>
        )}
      </p>
    </div>
  );
}
