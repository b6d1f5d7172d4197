export function parseCdxj(line) {
  const [, key, timestamp, json] = /^(\S+) (\d{4,17}) (\{.*\})$/s.exec(line);
  return { key, timestamp, fields: JSON.parse(json) };
}
