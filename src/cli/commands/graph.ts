import type { Command } from "commander";

export function graph(_program: Command): void {}
