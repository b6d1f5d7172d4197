// `node examples/organisations.js FOLDER` writes one part of `backtrawl sample`: the organisations.
import { writeFiles } from "../dist/jobs/sample/files.js";
import { organisationFiles } from "../dist/jobs/sample/organisations.js";

writeFiles(process.argv[2] ?? "organisations", organisationFiles());
