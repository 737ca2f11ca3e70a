// Bundles the Pepr module in the current folder with the host's sources, by the module's own
// esbuild. It is plain JavaScript, since nothing can compile TypeScript before that is found.
//
// Postern appends a call of `serve`. The answer is one line of JSON, then the bundle.

const fs = require("node:fs");
const modules = require("node:module");
const net = require("node:net");
const paths = require("node:path");

/**
 * @typedef {import("esbuild")} Esbuild
 * @typedef {{ sources: Record<string, string>, minify: boolean, stack?: string }} Job
 * @typedef {{ message: string, help?: string, file?: string, line?: number, column?: number }} Fault
 */

const HOST = "services/pepr/host";
const OURS = "postern";
const KFC = "kubernetes-fluent-client";
const folder = process.cwd();
const ENTRY = `import "${OURS}:${HOST}/runtime/main.ts"; import "${OURS}:module";`;

/**
 * The real folder of a package, as Node finds it from `from`. With pnpm, its dependencies are
 * beside that one only.
 * @param {string} name
 * @param {string} from
 * @returns {string | undefined}
 */
function installed(name, from) {
  const here = paths.join(from, "node_modules", name);
  if (fs.existsSync(paths.join(here, "package.json"))) return fs.realpathSync(here);
  return paths.dirname(from) === from ? undefined : installed(name, paths.dirname(from));
}

const pepr = installed("pepr", folder) ?? folder;

/**
 * @param {Job["sources"]} sources
 * @returns {import("esbuild").Plugin["setup"]}
 */
const swapPepr = (sources) => (build) => {
  /** @param {string} path */
  const ours = (path) => (path in sources ? { path, namespace: OURS } : undefined);
  build.onResolve({ filter: /^postern:/ }, ({ path }) =>
    path === `${OURS}:module`
      ? { path: paths.join(folder, "pepr.ts") }
      : ours(path.slice(OURS.length + 1)),
  );
  build.onResolve({ filter: /^\./, namespace: OURS }, ({ path, importer }) =>
    ours(paths.posix.join(paths.posix.dirname(importer), path).replace(/\.js$/, ".ts")),
  );
  build.onResolve({ filter: /^pepr(\/|$)/ }, ({ path }) => {
    if (path === "pepr/package.json") return { path: paths.join(pepr, "package.json") };
    const deep = path.replace(/^pepr(\/(dist|src))?\/?/, "").replace(/\.[jt]s$/, "");
    const file = ["", "lib"].includes(deep) ? "index" : `deep/${deep}`;
    const text = `Postern's Pepr host has no "${path}"`;
    return ours(`${HOST}/api/${file}.ts`) ?? { errors: [{ text }] };
  });
  // Kinds are registered in it, so there must be one copy: Pepr's.
  build.onResolve({ filter: new RegExp(`^${KFC}(/|$)`) }, ({ path, pluginData }) =>
    pluginData === KFC
      ? undefined
      : build.resolve(path, { kind: "import-statement", resolveDir: pepr, pluginData: KFC }),
  );
  build.onLoad({ filter: /^/, namespace: OURS }, ({ path }) => ({
    contents: sources[path],
    loader: "ts",
    resolveDir: pepr,
  }));
};

/**
 * @param {Esbuild} esbuild
 * @param {Job} job
 */
function bundle(esbuild, { sources, minify, stack }) {
  const providers = [installed("pepr", folder), installed(KFC, pepr)];
  return esbuild.build({
    stdin: { contents: ENTRY, resolveDir: folder },
    outfile: "postern-bundle.cjs",
    write: false,
    bundle: true,
    platform: "node",
    target: "node20",
    format: "cjs",
    // Kinds are found by the names of their classes.
    keepNames: true,
    minify,
    legalComments: "eof",
    // Pepr's image lends a module these packages, though it does not list them.
    nodePaths: providers.flatMap((it) => (it ? [paths.dirname(it)] : [])),
    define: { "import.meta.url": "__posternUrl" },
    banner: { js: 'var __posternUrl = require("node:url").pathToFileURL(__filename).href;' },
    sourcemap: stack !== undefined && "external",
    sourcesContent: false,
    metafile: true,
    logLevel: "silent",
    plugins: [{ name: OURS, setup: swapPepr(sources) }],
  });
}

/** @param {string} file */
const isUsers = (file) => !file.startsWith(`${OURS}:`) && file !== "<stdin>";
/** @param {string} file */
const isOwn = (file) => isUsers(file) && !file.includes("node_modules/");

/**
 * @param {import("esbuild").Message} message
 * @returns {Fault}
 */
function faultOf({ text, location }) {
  const { file, line, column } = location ?? {};
  const place = file && isUsers(file) ? { file, line, column } : {};
  const missing = /^Could not resolve "([^./][^"]*)"/.exec(text)?.[1];
  if (missing && !modules.isBuiltin(missing)) {
    const help = "add it to package.json if it is not there, and run `npm install`";
    return { message: `the package "${missing}" is not installed`, help, ...place };
  }
  const lacking = /import "([^"]+)"/i.exec(text)?.[1];
  if (lacking && text.includes(`"${OURS}:`)) {
    const help = "if it is a type, import it with `import type`";
    return { message: `Postern's Pepr host does not export "${lacking}"`, help, ...place };
  }
  return { message: text, ...place };
}

/**
 * The innermost place in the module's own files, else in a dependency, that a stack passes through.
 * @param {string} stack
 * @param {string} mapText
 */
function placeOf(stack, mapText) {
  const map = new modules.SourceMap(JSON.parse(mapText));
  const frames = [...stack.matchAll(/postern-bundle\.cjs:(\d+):(\d+)/g)];
  const entries = frames.map(([, line, column]) =>
    map.findEntry(Number(line) - 1, Number(column) - 1),
  );
  const places = entries.flatMap((it) =>
    "originalSource" in it
      ? [
          {
            file: decodeURI(it.originalSource),
            line: it.originalLine + 1,
            column: it.originalColumn,
          },
        ]
      : [],
  );
  return places.find((it) => isOwn(it.file)) ?? places.find((it) => isUsers(it.file));
}

/**
 * @param {Job} job
 * @returns {Promise<[object, string?]>}
 */
async function run(job) {
  const found = installed("esbuild", pepr) ?? installed("esbuild", folder);
  if (!found) {
    const message = `the module's dependencies are not installed: there is no ${pepr === folder ? "pepr" : "esbuild"} in node_modules`;
    const command = pepr === folder ? "npm install" : "npm install --save-dev esbuild";
    return [{ faults: [{ message, help: `run \`${command}\` in this folder` }] }];
  }
  const { outputFiles, metafile, warnings } = await bundle(
    modules.createRequire(__filename)(found),
    job,
  );
  /** @param {string} ending */
  const output = (ending) => outputFiles.find((it) => it.path.endsWith(ending))?.text ?? "";
  if (job.stack !== undefined) return [{ place: placeOf(job.stack, output(".map")) }];
  const lacking = warnings.filter(
    (it) => it.id === "import-is-undefined" && it.text.includes(`"${OURS}:`),
  );
  const inputs = Object.keys(metafile.inputs).filter(isOwn);
  return [{ faults: lacking.map(faultOf), inputs }, output(".cjs")];
}

/** @param {Job} job */
exports.serve = async (job) => {
  const [report, code = ""] = await run(job).catch((thrown) => {
    /** @type {Partial<import("esbuild").BuildFailure>} */
    const { errors, message } = thrown;
    const help = "run `npm install` again, on this machine";
    return [
      { faults: errors?.map(faultOf) ?? [{ message: `esbuild does not run: ${message}`, help }] },
    ];
  });
  new net.Socket({ fd: 0 }).end(`${JSON.stringify(report)}\n${code}`, () => process.exit(0));
};
