// `node examples/harvests.js FOLDER` writes one part of `backtrawl sample`: the library's harvests.
import { writeFiles } from "../dist/jobs/sample/files.js";
import { harvestFiles } from "../dist/jobs/sample/harvests.js";

writeFiles(process.argv[2] ?? "library", harvestFiles());
