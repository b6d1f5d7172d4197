import type { Command } from "commander";

export function verify(_program: Command): void {}
