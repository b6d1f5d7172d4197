/** How long a unit waits for others to fill its job, in milliseconds. */
const PATIENCE = 20;

/** Gives the way to add an item to a group. `send` gets each group once it is full, and gives a result per item. */
export function gathering<Item, Result>(
  size: () => number,
  send: (items: Item[]) => Promise<Result[]>,
): (item: Item) => Promise<Result> {
  const waiting: { item: Item; resolve(result: Promise<Result>): void }[] = [];
  let timer: NodeJS.Timeout | undefined;

  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    const group = waiting.splice(0);
    const results = send(group.map(({ item }) => item));
    for (const [at, { resolve }] of group.entries()) resolve(results.then((all) => all[at] as Result));
  }

  return (item) => {
    const result = new Promise<Result>((resolve) => waiting.push({ item, resolve }));
    // If the run ends first, nobody comes for the result.
    result.catch(() => {});
    if (waiting.length >= size()) flush();
    else timer ??= setTimeout(flush, PATIENCE);
    return result;
  };
}
