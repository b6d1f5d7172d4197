// Looks at values of unknown shape, such as those of a user's JSON file.

export const isObject = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Undefined for an empty text, and for what is no text. */
export const textOf = (value: unknown): string | undefined => (typeof value === "string" && value ? value : undefined);
