// The one way by which a reading job becomes a step of a study, for the command and the library alike.

import type { Inputs } from "../../run/inputs/inputs.js";
import type { JobOptions } from "../../run/options.js";
import type { Rows } from "../../run/rows.js";
import { lazyRows } from "../entry.js";
import type { OpenStep } from "./record.js";
import type { JobCall } from "./which-study.js";

/** Undefined for a call that is no step. Most write no file, and load nothing for it. */
async function stepFor<Options extends JobOptions>(call: JobCall<Options>): Promise<OpenStep<Options> | undefined> {
  const { options, output } = call;
  // A job that another one runs, or that `rerun` repeats, is watched already.
  if (!options || options.watcher || !(typeof output === "string" || "dir" in options)) return undefined;
  const found = await (await import("./which-study.js")).stepCallOf(call);
  return found && (await import("./record.js")).openStep(found, options);
}

/** Does the call's work, and records it if it is a step. */
export async function asStep<Options extends JobOptions>(
  call: JobCall<Options>,
  work: (inputs: Inputs, options: Options) => Promise<unknown>,
): Promise<void> {
  const step = await stepFor(call);
  if (!step) return void (await work(call.inputs, call.options));
  try {
    await work(step.inputs, step.options);
  } catch (error) {
    await step.stop(error);
    throw error;
  }
  await step.finish();
}

/** As `lazyRows`, for a job that can be a step. `load` gives the function that does the job. */
export function stepRows<Row, Options extends JobOptions>(
  name: string,
  inputs: Inputs,
  options: Options,
  load: () => Promise<(inputs: Inputs, options: Options) => Rows<Row>>,
): Rows<Row> {
  const writeTo: Rows<Row>["writeTo"] = async (output, how) => {
    const job = await load();
    await asStep({ name, inputs, options, output, how }, (inputs, options) =>
      job(inputs, options).writeTo(output, how),
    );
  };

  /** A job that fills a folder is a step even when its rows are only read. */
  async function* recorded(): AsyncGenerator<Row, void, undefined> {
    const job = await load();
    const step = await stepFor({ name, inputs, options });
    let isLeft = true;
    try {
      yield* job(step?.inputs ?? inputs, step?.options ?? options);
      isLeft = false;
    } catch (error) {
      isLeft = false;
      await step?.stop(error);
      throw error;
    } finally {
      if (isLeft) await step?.stop();
    }
    await step?.finish();
  }

  const fillsFolder = "dir" in Object(options);
  const rows = fillsFolder ? recorded() : lazyRows(async () => (await load())(inputs, options));
  return Object.assign(rows, { writeTo });
}
