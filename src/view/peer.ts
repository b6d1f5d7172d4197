// Every user of a machine can connect to its loopback. Linux says whose a connection is, so the app needs no secret
// there, and its addresses can stay plain.
import { readFile } from "node:fs/promises";
import type { Socket } from "node:net";
import { endianness } from "node:os";

const TABLES = ["/proc/net/tcp", "/proc/net/tcp6"];
/** A table that changes while it is read can skip a line. */
const READINGS = 3;
const ROOT = 0;

/** An address and port as the tables spell them: `0100007F:1F90`. */
function spelled(address = "", port = 0): string {
  const octets = Buffer.from(address.split(".").map(Number));
  if (endianness() === "LE") octets.reverse();
  return `${octets.toString("hex")}:${port.toString(16).padStart(4, "0")}`.toUpperCase();
}

/** Undefined if the other end is not this system's, as when Windows connects to WSL. */
async function userAtOtherEnd(socket: Socket): Promise<number | undefined> {
  const from = spelled(socket.remoteAddress, socket.remotePort);
  const to = spelled(socket.localAddress, socket.localPort);
  // The two ends, then state, queues, timer and retransmissions, then the user.
  const line = new RegExp(`${from} \\w*${to}(?: \\S+){4} +(\\d+)`);
  for (let reading = 0; reading < READINGS; reading++) {
    for (const table of TABLES) {
      // A system may lack IPv6, and with it that table.
      const user = line.exec(await readFile(table, "latin1").catch(() => ""))?.[1];
      if (user) return Number(user);
    }
  }
  return undefined;
}

const users = new WeakMap<Socket, Promise<number | undefined>>();

/** Whether the connection is that of a user who may have no right to the files. */
export async function isAnotherUser(socket: Socket): Promise<boolean> {
  if (process.platform !== "linux") return false;
  if (!users.has(socket)) users.set(socket, userAtOtherEnd(socket));
  const user = await users.get(socket);
  return user !== undefined && user !== ROOT && user !== process.geteuid?.();
}
