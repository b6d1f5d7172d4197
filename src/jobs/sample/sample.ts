import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../model/errors.js";
import { writeFiles } from "./files.js";
import { gazetteFiles } from "./gazette.js";
import { harvestFiles } from "./harvests.js";
import { organisationFiles } from "./organisations.js";

export function sample(folder: string): void {
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0)) {
    throw new UsageError(`${folder} exists, and is not an empty folder. Name a new one, so that no file is replaced.`);
  }
  writeFiles(join(folder, "sample"), gazetteFiles());
  writeFiles(folder, { ...organisationFiles(), ...harvestFiles() });
}

export const sampleText = (folder: string): string => `Wrote made-up material to ${folder}:
  sample/                 a newspaper, gazette.example, as it was captured in autumn 2020
  orgs.csv, captures/     five organisations, and their sites from 2016 to 2020
  harvests.csv, store/    a library's harvests of twelve sites, with its database in wct.sql
Go into that folder, and try: backtrawl calendar gazette.example --archive sample
`;
