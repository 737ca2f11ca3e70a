// Given to `node -e`. It runs the script that Postern sends first on standard input, as if it were
// a file in the current folder, so that nothing is written to disk.

const fs = require("node:fs");
const Module = require("node:module");
const paths = require("node:path");

/** @param {number} length */
function read(length) {
  const bytes = Buffer.allocUnsafe(length);
  for (let filled = 0; filled < length; ) {
    const count = fs.readSync(0, bytes, filled, length - filled, null);
    if (count === 0) process.exit(1);
    filled += count;
  }
  return bytes;
}

const file = paths.resolve("postern-bundle.cjs");
/** @type {any} Node's loader is not in its published types. */
const Loader = Module;
const script = new Loader(file);
script.filename = file;
script.paths = Loader._nodeModulePaths(process.cwd());
script._compile(read(read(4).readUInt32LE()).toString(), file);
