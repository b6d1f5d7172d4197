/** Lets one task wait until another says that something has changed. */
export function bell(): { wait(): Promise<void>; ring(): void } {
  let wake = (): void => {};
  return {
    wait: () =>
      new Promise((resolve) => {
        wake = resolve;
      }),
    ring: () => wake(),
  };
}
