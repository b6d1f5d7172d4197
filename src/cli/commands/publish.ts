import type { Command } from "commander";

export function publish(_program: Command): void {}
