// A site whose pages a script draws, in a process of its own: `node site.js COUNT`. Prints its address.
// Every page is the same empty shell. It loads a style sheet and a library of 100 KB, which a browser may cache, and then
// its own data, from which it draws its text, its links and three images.
import { createServer } from "node:http";

const CHILDREN = 5;
const count = Number(process.argv[2]);

const SHELL = `<!doctype html><title>Site</title><link rel="stylesheet" href="/site.css">
<div id="app"></div><script src="/library.js"></script><script src="/app.js"></script>`;
const functions = Array.from(
  { length: 1500 },
  (_, at) => `function part${at}(a, b) { return [a, b].map((c) => c + ${at}); }`,
);
const APP = `fetch("/data" + location.pathname).then((reply) => reply.json()).then(({ number, paragraphs, links }) => {
  const tags = (list, tag) => list.map(tag).join("");
  app.innerHTML = "<h1>Page " + number + "</h1>" + tags(paragraphs, (text) => "<p>" + text + "</p>") +
    tags(links, (page) => '<a href="/' + page + '">' + page + "</a>") +
    tags([1, 2, 3], (image) => '<img src="/images/' + number + "-" + image + '.png">');
});`;
const SHARED = {
  "/site.css": ["text/css", "body { font: 16px sans-serif; max-width: 40em }"],
  "/library.js": ["text/javascript", functions.join("\n")],
  "/app.js": ["text/javascript", APP],
};

function dataOf(number) {
  const children = Array.from({ length: CHILDREN }, (_, child) => number * CHILDREN + child + 1);
  const word = [...String(number)].map((digit) => "abcdefghij"[digit]).join("");
  const paragraphs = Array.from({ length: 20 }, () => `A few words of text on ${word}. `.repeat(10));
  return JSON.stringify({ number, paragraphs, links: [0, ...children].filter((page) => page < count) });
}

const server = createServer(({ url }, response) => {
  const send = (type, body, headers) => response.writeHead(200, { "content-type": type, ...headers }).end(body);
  const [, isData, number] = /^(\/data)?\/(\d+)$/.exec(url) ?? [];
  if (SHARED[url]) send(...SHARED[url], { "cache-control": "max-age=3600" });
  else if (!(Number(number) < count)) response.writeHead(404).end();
  else if (isData) send("application/json", dataOf(Number(number)));
  else send("text/html; charset=utf-8", SHELL);
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/`));
