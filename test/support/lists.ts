export async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

export const times = (count, make = (n) => n) => Array.from({ length: count }, (_, n) => make(n));
