import type { Command } from "commander";

export function harvests(_program: Command): void {}
