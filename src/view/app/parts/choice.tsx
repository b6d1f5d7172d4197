import type { JSX } from "preact";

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
