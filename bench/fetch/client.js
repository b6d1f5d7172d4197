// `client.js fetch|waybackFetch SITE REQUESTS WIDTH` prints the seconds that it took, by the clock and of CPU.
const [name, site, requests, width] = process.argv.slice(2);
const client = name === "fetch" ? fetch : (await import("../../dist/index.js")).waybackFetch;

async function ask(count) {
  let next = 0;
  async function loop() {
    while (next < count) {
      const path = `/page/${next++}`;
      const response = await client(site + path);
      if (!response.ok || !(await response.text()).endsWith(`</p>${path}`)) throw new Error(`${path} came back wrong.`);
    }
  }
  await Promise.all(Array.from({ length: Number(width) }, loop));
}

await ask(requests / 5);
const [started, used] = [performance.now(), process.cpuUsage()];
await ask(Number(requests));
const { user, system } = process.cpuUsage(used);
console.log(JSON.stringify({ seconds: (performance.now() - started) / 1000, cpu: (user + system) / 1e6 }));
