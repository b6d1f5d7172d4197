import type { Command } from "commander";

export function view(_program: Command): void {}
