/** Which part of a long list is shown. */
export interface Paging {
  /** How many rows lie before it. */
  skip: number;
  /** The `skip` of the parts before and after it. */
  previous?: number;
  next?: number;
}

/** The part that starts at `wanted`, or else the first, since a list may have become shorter than its address says. */
export function pagingOf(wanted: number, size: number, total: number): Paging {
  const skip = wanted < total ? wanted : 0;
  return {
    skip,
    previous: skip > 0 ? Math.max(skip - size, 0) : undefined,
    next: skip + size < total ? skip + size : undefined,
  };
}
