import type { Memento } from "../../model/archive.js";
import type { Engine, Part } from "../part.js";
import { begun } from "./local.js";
import { settledPart } from "./page.js";
import { withCarried } from "./page-work.js";

/** The engine of a job that needs no more of a memento than the index says. */
export function listedEngine(partOf: (memento: Memento) => Pick<Part, "batches" | "note">): Engine {
  return {
    start(unit) {
      if (unit.kind === "settled") return begun(settledPart(unit, {}));
      if (unit.kind !== "memento" || !unit.listed) throw new TypeError(`A listing gave a unit of kind ${unit.kind}.`);
      const { batches, note } = partOf(unit.listed);
      return begun({
        batches: batches.map((batch) => withCarried(batch, unit.carried)),
        note,
        failures: [],
        stats: {},
      });
    },
    weight: () => 1 / 64,
    close: async () => {},
  };
}
