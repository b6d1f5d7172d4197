import type { Command } from "commander";

export function get(_program: Command): void {}
