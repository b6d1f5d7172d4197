import type { JSX } from "preact";
import { BY_CHOICES } from "../../../model/periods.js";
import { amend, changed, currentParams } from "../address.js";

interface Props {
  label: string;
  value: string;
  options: (readonly [value: string, text: string])[];
  onPick(value: string): void;
}

export function Choice({ label, value, options, onPick }: Props): JSX.Element {
  // An address can name a value that isn't on offer, and the list must not then show another.
  const all = options.some(([own]) => own === value) ? options : [...options, [value, value]];
  return (
    <label>
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={(event) => onPick(event.currentTarget.value)}>
        {all.map(([own, text]) => (
          <option key={own} value={own}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

const STEPS = BY_CHOICES.map((by) => [by, by.replace(/./, (first) => first.toUpperCase())] as const);

/** Chooses the periods into which a view divides time. */
export const ByChoice = ({ by }: { by: string }): JSX.Element => (
  <Choice label="By" value={by} options={STEPS} onPick={(by) => amend({ by, period: undefined, skip: undefined })} />
);

/** A message with a way out, if one of the address's parameters is none of its choices. */
export function badChoice(choices: Record<string, readonly string[]>): JSX.Element | undefined {
  const params = currentParams();
  const [name] = Object.entries(choices).find(([name, own]) => params[name] && !own.includes(params[name])) ?? [];
  if (name === undefined) return undefined;
  return (
    <p class="problem" role="alert">
      This address has "{params[name]}" for "{name}", which is not one of the choices here.{" "}
      <a href={changed({ [name]: undefined })}>Go on without it</a>
    </p>
  );
}
