import { fileURLToPath } from "node:url";

export const GUARD = fileURLToPath(new URL("guard.cjs", import.meta.url));
/** The `NODE_OPTIONS` that keep a process and its threads on loopback. */
export const GUARDED = `--require "${GUARD}"`;
/** Far from UTC, so that a date that is read or written in local time shows. */
export const TZ = "America/Anchorage";

/** Sets these variables, and removes those that are undefined. */
export function setEnv(variables: NodeJS.ProcessEnv) {
  for (const [name, value] of Object.entries(variables)) {
    if (value === undefined) delete process.env[name];
    else if (process.env[name] !== value) process.env[name] = value;
  }
}

/** Gives the function that makes the environment what it is now. */
export function rememberEnv() {
  const before = { ...process.env };
  return () => setEnv({ ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])), ...before });
}
