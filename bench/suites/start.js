// How long the command takes to start, beside Node alone.
import { BIN, measure, race } from "../measure.js";

export default async function () {
  const { node, help } = await race(
    { node: () => measure([process.execPath, "-e", "0"]), help: () => measure([process.execPath, BIN, "--help"]) },
    21,
  );
  return [
    { what: "node -e 0", value: node.seconds * 1000, unit: "ms" },
    { what: "backtrawl --help", value: help.seconds * 1000, unit: "ms", most: Math.round(node.seconds * 2000 + 50) },
  ];
}
