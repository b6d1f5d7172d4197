// The entry of a thread that parses pages. It answers in the order in which it is asked.
import { on } from "node:events";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { pageReader } from "./page-reading.js";

const port = parentPort as MessagePort;
const read = await pageReader(workerData);
port.postMessage("ready");
for await (const [order] of on(port, "message")) port.postMessage(await read(order));
