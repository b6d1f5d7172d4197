import { Option } from "commander";

/** `--resume` for a file that is written whole or not at all. A stopped run leaves none, so it starts one. */
export const resumeFromStart = (): Option =>
  new Option("--resume", "start the file again, if a stopped run left none").helpGroup("Output:");
