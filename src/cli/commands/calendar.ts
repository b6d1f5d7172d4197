import type { Command } from "commander";
import type { CalendarOptions, CalendarRow } from "../../jobs/calendar.js";
import { examples, LISTING, OUTPUT, type OutputFlags, withFlags } from "../flags.js";
import { perform, type Shell } from "../perform.js";

async function show(urls: string[], flags: CalendarOptions & OutputFlags, shell: Shell): Promise<void> {
  const rows = (await import("../../jobs/calendar.js")).calendar(urls, { ...flags, ...shell.hooks });
  const { pictureFormat, writePicture } = await import("../picture.js");
  const days = async (): Promise<CalendarRow[]> => {
    const all: CalendarRow[] = [];
    for await (const row of rows) all.push(row);
    return all;
  };
  if (pictureFormat(flags)) {
    const { calendarSvg } = await import("../../formats/charts/calendar.js");
    await writePicture(flags, shell, "Captures by day", async () => calendarSvg(await days()));
  } else if (flags.output || flags.format) await rows.writeTo(shell.output, flags);
  else {
    const { calendarText } = await import("../../formats/charts/calendar.js");
    const { destinationOf, writeWhole } = await import("../../run/output/destination.js");
    await writeWhole(destinationOf(shell.output, flags), [calendarText(await days(), process.stdout.columns)]);
  }
}

export function calendar(program: Command): void {
  const command = program
    .command("calendar")
    .summary("show on which days some URLs were captured")
    .description(
      "Shows good captures by day as a heat map. -o with .svg or .html draws it, " +
        "and a table format gives url, day, captures for every day.",
    )
    .argument("<urls...>", "URLs, tables of them, or - for stdin; a WARC file or folder counts its own captures");
  withFlags(command, ...LISTING, ...OUTPUT, "resume")
    .addHelpText(
      "after",
      examples(
        "calendar nytimes.com --from 2020 --to 2020",
        "calendar nytimes.com lemonde.fr --from 2015 -o coverage.svg",
      ),
    )
    .action((urls: string[], flags: CalendarOptions & OutputFlags) =>
      perform(flags, (shell) => show(urls, flags, shell), { row: "day" }),
    );
}
