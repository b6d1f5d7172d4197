// Loaded into a worker's child process before all else, so that the child ends with its worker even while it starts.
// BullMQ's child answers an error by sending it to the worker, and with the worker gone that is an error again, for ever.
const end = (): never => process.exit(1);

if (!process.connected) end();
process.on("disconnect", end);
process.on("error", end);
