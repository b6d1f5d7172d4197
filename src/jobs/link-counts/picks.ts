// `--per` on links that were found earlier. It picks a page's capture as it is picked from files.
import { surtKey } from "../../formats/cdxj.js";
import { periodOf, rankOf } from "../../model/periods.js";
import type { Settings } from "../../run/settings.js";
import type { ScratchDatabase } from "./database.js";

/** SQL for the columns that tell a link's capture. Two files or two harvests may hold the same second of a page. */
export const CAPTURE_COLUMNS = `coalesce(epoch_ms(try_strptime(date, '%Y-%m-%dT%H:%M:%SZ')), 0)::DOUBLE AS instant,
  concat_ws(chr(9), source, date, read_from, harvest_start) AS capture`;

/**
 * Picks one capture of each source page and period among all the parts, which are SQL with `CAPTURE_COLUMNS`. Returns
 * what narrows a part to the links of those captures.
 */
export async function pickCaptures(
  db: ScratchDatabase,
  parts: string[],
  { per, pick }: NonNullable<Settings["sample"]>,
): Promise<(part: string) => string> {
  const all = parts.map((part) => `SELECT source, instant, capture FROM (${part})`).join(" UNION ALL ");
  await db.run("CREATE TABLE captures (capture TEXT, key TEXT, period TEXT, rank TEXT)");
  await db.derive<[string, number, string]>(
    "captures",
    `SELECT DISTINCT * FROM (${all})`,
    ([url, instant, capture]) => {
      const period = periodOf(instant, per);
      return [capture, surtKey(url), period.label, String(rankOf(instant, period, pick))];
    },
  );
  await db.run(`CREATE TABLE picked AS SELECT capture FROM captures
      QUALIFY row_number() OVER (PARTITION BY key, period ORDER BY rank::DOUBLE, capture) = 1;
    DROP TABLE captures`);
  return (part) => `SELECT part.* FROM (${part}) part SEMI JOIN picked USING (capture)`;
}
