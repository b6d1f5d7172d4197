/** Needs no quotes. zsh gives a meaning to a word that starts with `=`. */
const PLAIN_WORD = /^(?!=)[\w@%+=:,./-]+$/;

/** One word of a command for sh, bash or zsh. */
export const posixQuoted = (word: string): string =>
  PLAIN_WORD.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** One word of a command for this system's shell. */
export const quoted = (word: string): string =>
  process.platform !== "win32" || PLAIN_WORD.test(word) ? posixQuoted(word) : `"${word.replaceAll('"', '""')}"`;
