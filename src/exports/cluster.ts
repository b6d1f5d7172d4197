import { redisQueue } from "../cluster/queue.js";
import { readQueueAddressesWith } from "../run/queue.js";

export { type WorkerOptions, worker } from "../cluster/worker.js";

// Jobs lie below the cluster and can't import it, yet their `queue` option takes an address, as the flag does.
readQueueAddressesWith(redisQueue);
