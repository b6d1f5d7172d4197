export const dayOf = (date: string): string => date.slice(0, 10);

export const momentOf = (date: string): string => date.slice(0, 19).replace("T", " ");

export const shortUrl = (url: string): string => url.replace(/^https?:\/\//, "");

/** A short URL with the letters of any script unescaped. Signs and spaces stay escaped, since they may mislead. */
export const readableUrl = (url: string): string =>
  shortUrl(url).replace(/(%[89a-f][\da-f])+/gi, (run) => {
    const text = new TextDecoder().decode(
      Uint8Array.from(run.slice(1).split("%"), (byte) => Number.parseInt(byte, 16)),
    );
    return /^[\p{L}\p{M}]+$/u.test(text) ? text : run;
  });

/** An ISO date as it stands in an address. */
export const stampOf = (date: string): string => date.replace(/\D/g, "");

export const fileName = (path: string): string => path.split(/[/\\]/).at(-1) ?? "";

/** A share from 0 to 1. One that is not quite 0 or 1 never reads as if it were. */
export function percent(share: number): string {
  if (share > 0.999 && share < 1) return ">99.9%";
  return share.toLocaleString("en", { style: "percent", maximumSignificantDigits: 3 });
}
