import type { Writable } from "node:stream";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { OutputOptions, TableOptions } from "../../run/options.js";
import { openReport } from "../../run/report.js";
import type { Rows } from "../../run/rows.js";
import type { StampOptions } from "../evidence/sealing.js";
import type { UploadOptions } from "../evidence/targets.js";
import type { CaptureRow } from "../evidence/uploads.js";

export interface CaptureOptions extends UploadOptions, Omit<StampOptions, "timeout">, TableOptions {
  /** The folder for the files and their proof. Nothing that it holds is overwritten. */
  dir: string;
  /** Whether each download also goes into a WARC. Default: true. */
  warc?: boolean;
  /** Keeps a web page that comes for a URL that ends like a file, such as `.zip`. Default: it counts as an error page. */
  allowHtml?: boolean;
}

export function capture(inputs: Inputs, options: CaptureOptions): Rows<CaptureRow> {
  const report = openReport(options);
  async function* rows(): AsyncGenerator<CaptureRow, void, undefined> {
    yield* await (await import("./steps.js")).captureAll(inputs, options, report);
    report.finish();
  }
  return Object.assign(rows(), {
    async writeTo(output: string | Writable, how: OutputOptions = {}) {
      await (await import("./steps.js")).captureAll(inputs, options, report, { output, how });
      report.finish();
    },
  });
}
