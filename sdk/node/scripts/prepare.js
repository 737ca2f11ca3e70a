// Builds dist/ when npm packs this folder or installs from its path, for which it fetches nothing.

import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

const COMPILER = "node_modules/typescript/lib/tsc.js";

// The settings of the npm that runs this, such as its prefix, are those of another project.
const foreign = /^npm_config_(local_prefix|prefix|global|omit|dry_run|install_links)$/i;
const env = Object.fromEntries(Object.entries(process.env).filter(([key]) => !foreign.test(key)));
const run = (program, ...args) => execFileSync(program, args, { env, stdio: ["ignore", 2, 2] });

if (!existsSync(COMPILER)) run("npm", "ci", "--ignore-scripts", "--include=dev");
run(process.execPath, COMPILER, "--noCheck");
