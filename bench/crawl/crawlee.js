// Crawlee at its fastest, with its queue in memory and no ramp-up: `node crawlee.js SITE OUTPUT.csv`.
import { writeFileSync } from "node:fs";
import { CheerioCrawler, Configuration, LogLevel } from "@crawlee/cheerio";

const [site, output] = process.argv.slice(2);
const lines = ["url,title"];
const crawler = new CheerioCrawler(
  {
    minConcurrency: 16,
    maxConcurrency: 16,
    async requestHandler({ request, $, enqueueLinks }) {
      lines.push(`${request.url},${$("h1#number").text()}`);
      await enqueueLinks({ strategy: "same-origin" });
    },
  },
  new Configuration({ persistStorage: false, logLevel: LogLevel.ERROR }),
);
await crawler.run([`${site}0`]);
writeFileSync(output, `${lines.join("\n")}\n`);
