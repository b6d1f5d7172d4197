// `node query.js LINKS OUTPUT`: the domain graph by year, as an analyst would write it for these links.
import { DuckDBInstance } from "@duckdb/node-api";

const [links, output] = process.argv.slice(2);
const database = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
// Domains are worked out after the hosts are grouped, and with no list of suffixes, which makes this a quick peer.
await (await database.connect()).run(`
  CREATE MACRO domain(host) AS regexp_extract(host, '[^.]+[.](co[.]uk|[^.]+)$');
  COPY (
    SELECT period, domain(source_host) AS source, domain(target_host) AS target, kind, sum(links) AS weight
    FROM (
      SELECT left(coalesce(harvest_start, date), 4) AS period, split_part(source, '/', 3) AS source_host,
        split_part(target, '/', 3) AS target_host, kind, count(*) AS links
      FROM read_parquet('${links}') GROUP BY ALL
    )
    WHERE source != target GROUP BY ALL ORDER BY ALL
  ) TO '${output}'`);
