// A job as a user's program runs it, with V8 as Node sets it: `node library.js JOB INPUT OPTIONS OUTPUT`.
import { crawl, links, scrape } from "backtrawl";

const [job, input, options, output] = process.argv.slice(2);
const rows = { crawl, links, scrape }[job](input, { ...JSON.parse(options), onFailure() {} });
await rows.writeTo(output, { force: true });
