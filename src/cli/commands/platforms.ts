import type { Command } from "commander";

export function platforms(_program: Command): void {}
