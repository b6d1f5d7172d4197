import type { Command } from "commander";

export function crawl(_program: Command): void {}
