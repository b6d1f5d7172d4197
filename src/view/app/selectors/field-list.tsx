import type { JSX } from "preact";
import type { Loading } from "../answers.js";
import { Typed } from "../parts/typed.js";
import type { ApiResponses } from "../server-types.js";
import { colourOf, currentFields, editField, type Field, nameFor, setFields } from "./fields.js";

/** What the next pick in the page is for: a new field, the containers, or an alternative for the field at this index. */
export type Target = "field" | "each" | number;

/** The selectors that were found for the last pick, one of which is in use. */
export interface Offer {
  target: "each" | number;
  suggestions: ApiResponses["suggest"];
}

interface OthersProps {
  offer: Offer;
  used: string | undefined;
  onUse(selector: string): void;
}

export function Others({ offer, used, onUse }: OthersProps): JSX.Element | null {
  const others = offer.suggestions.filter(({ selector }) => selector !== used);
  if (others.length === 0 || others.length === offer.suggestions.length) return null;
  return (
    <p class="others quiet">
      Or use
      {others.map(({ selector, matches, value }) => (
        <button key={selector} type="button" title={value} onClick={() => onUse(selector)}>
          <code>{selector}</code> {matches > 1 && `(${matches} matches)`}
        </button>
      ))}
    </p>
  );
}

interface Props {
  fields: Field[];
  /** What the fields give in the page that is shown. */
  values: Loading<ApiResponses["values"]>;
  target: Target;
  offer: Offer | undefined;
  onTarget(target: Target): void;
}

function FieldEditor({ fields, values, index, target, offer, onTarget }: Props & { index: number }): JSX.Element {
  const { name, selectors, optional = false } = fields[index] as Field;
  const setSelector = (at: number) => (text: string) =>
    editField(index, (own) => ({ selectors: own.selectors.with(at, text) }));
  const value = values.value?.find(([own]) => own === name.trim())?.[1];
  function remove(at: number): void {
    if (selectors.length > 1) editField(index, (own) => ({ selectors: own.selectors.toSpliced(at, 1) }));
    else setFields(currentFields().toSpliced(index, 1));
    onTarget("field");
  }
  return (
    <li style={{ "--colour": colourOf(index) }}>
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
      {selectors.map((selector, at) => (
        <div key={at} class="line">
          {at > 0 && <span class="quiet">else</span>}
          <Typed
            label={`Selector ${at + 1} of ${name}`}
            class="code"
            placeholder="CSS or XPath"
            value={selector}
            onType={setSelector(at)}
          />
          <button
            type="button"
            class="plain"
            title="Remove"
            aria-label={`Remove selector ${at + 1} of ${name}`}
            onClick={() => remove(at)}
          >
            ✕
          </button>
        </div>
      ))}
      {value !== undefined && (
        <p class={value ? "clipped" : "bad"} aria-busy={values.busy} title={value ?? ""}>
          {value ?? "Nothing in this page"}
        </p>
      )}
      {offer?.target === index && (
        <Others offer={offer} used={selectors.at(-1)} onUse={setSelector(selectors.length - 1)} />
      )}
      <p class="others quiet">
        Alternative:
        <button
          type="button"
          aria-label={`Pick an alternative for ${name}`}
          aria-pressed={target === index}
          onClick={() => onTarget(target === index ? "field" : index)}
        >
          pick
        </button>
        <button
          type="button"
          aria-label={`Type an alternative for ${name}`}
          onClick={() => editField(index, (own) => ({ selectors: [...own.selectors, ""] }))}
        >
          type
        </button>
      </p>
    </li>
  );
}

export function FieldList(props: Props): JSX.Element {
  const { fields } = props;
  return (
    <>
      {fields.length === 0 && <p class="empty">No fields yet. Click a headline, a name or a paragraph in the page.</p>}
      <ol class="fields">
        {fields.map((_, index) => (
          <FieldEditor key={index} {...props} index={index} />
        ))}
      </ol>
      <button
        type="button"
        class="add-field"
        onClick={() => setFields([...fields, { name: nameFor("-", fields), selectors: [""] }])}
      >
        Type a field
      </button>
    </>
  );
}
