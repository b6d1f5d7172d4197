// `client.js fetch|waybackFetch SITE` makes the requests that each message asks for, and replies with their seconds.
const [name, site] = process.argv.slice(2);
const client = name === "fetch" ? fetch : (await import("../../dist/index.js")).waybackFetch;

process.on("message", async ({ requests, width }) => {
  let next = 0;
  async function loop() {
    while (next < requests) {
      const path = `/page/${next++}`;
      const response = await client(site + path);
      if (!response.ok || !(await response.text()).endsWith(`</p>${path}`)) throw new Error(`${path} came back wrong.`);
    }
  }
  const [started, used] = [performance.now(), process.cpuUsage()];
  await Promise.all(Array.from({ length: width }, loop));
  const { user, system } = process.cpuUsage(used);
  process.send({ seconds: (performance.now() - started) / 1000, cpu: (user + system) / 1e6 });
});
