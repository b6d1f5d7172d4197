import type { Command } from "commander";

export function worker(_program: Command): void {}
