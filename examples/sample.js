// `node examples/sample.js FOLDER` writes one part of `backtrawl sample`: the newspaper.
import { writeFiles } from "../dist/jobs/sample/files.js";
import { gazetteFiles } from "../dist/jobs/sample/gazette.js";

writeFiles(process.argv[2] ?? "sample", gazetteFiles());
