// Jobs lie below the cluster and can't import it, yet their `queue` option takes an address. Loading this file lets them.
import "./crawl-queue.js";
import { readQueueAddressesWith } from "../run/queue.js";
import { redisQueue } from "./queue.js";

readQueueAddressesWith(redisQueue);
