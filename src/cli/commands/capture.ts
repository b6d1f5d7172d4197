import type { Command } from "commander";

export function capture(_program: Command): void {}
