// Flags that capture, seal, verify and publish share.
import type { Command } from "commander";
import { number, repeated } from "./flags.js";

export const withTrust = (command: Command): Command =>
  command.option("--ca <file>", "also trust this root, beside FreeTSA's and Node's", repeated);

export const withStamping = (command: Command): Command =>
  withTrust(
    command.option(
      "--tsa <url>",
      "a time-stamping authority, or none; each one given stamps (default: FreeTSA)",
      repeated,
    ),
  );

export const withUploads = (command: Command): Command =>
  command
    .optionsGroup("Uploads:")
    .option(
      "--item <id>",
      "upload to this archive.org item, which is public (needs IA_S3_ACCESS_KEY, IA_S3_SECRET_KEY)",
    )
    .option("--meta <key=value>", "metadata for a new item, such as title, creator or licenseurl", repeated)
    .option("--upload <services>", "wayback (Save Page Now), rmorie (needs MORIE_ARCHIVE_KEY) or both", repeated)
    .option("--reason <text>", "why the files are kept; rmorie needs 20 characters")
    .option("--visibility <who>", "at rmorie: public (default) or private")
    .option("--archive <address>", "another Wayback Machine to request, at an address that ends in /web")
    .option("--rate <n>", "captures a minute to ask of Save Page Now (default: 6)", number)
    .optionsGroup("Network:")
    .option("--timeout <seconds>", "how long one download or upload may take (default: 600)", number);
