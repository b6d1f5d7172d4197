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
