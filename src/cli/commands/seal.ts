import type { Command } from "commander";

export function seal(_program: Command): void {}
