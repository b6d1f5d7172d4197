import type { Command } from "commander";

export function save(_program: Command): void {}
