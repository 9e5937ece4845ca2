// Lets Node load the project as its bundler does: TypeScript, path aliases and short file names.
// Ratchet drafted this file, and it is yours to change.

import { existsSync, readFileSync, statSync } from "node:fs";
import nodeModule from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { isMainThread } from "node:worker_threads";

if (isMainThread) nodeModule.register(import.meta.url);

const ENDINGS = ["", ".ts", ".tsx", ".mts", ".js", ".mjs", ".jsx", ".json", "/index.ts", "/index.js"];
// These only stop a bundler from sending a module to the browser.
const MARKERS = ["server-only", "client-only"];
const COMMON_JS_NAMES = {
  require: 'process.getBuiltinModule("module").createRequire(import.meta.url)',
  __dirname: "import.meta.dirname",
  __filename: "import.meta.filename",
};
const settingsByFile = new Map();

const isFile = (path) => statSync(path, { throwIfNoEntry: false })?.isFile();
const isOwn = (url) => url?.startsWith("file:") && !url.includes("/node_modules/");

// The project's own compiler, where it has one that can be called.
function typeScript(file) {
  const require = nodeModule.createRequire(file);
  const folders = require.resolve.paths("typescript");
  const isInstalled = folders.some((folder) => existsSync(join(folder, "typescript/lib/typescript.js")));
  return isInstalled ? require("typescript") : undefined;
}

function nearest(folder, names) {
  const found = names.map((name) => join(folder, name)).find(isFile);
  return found ?? (dirname(folder) === folder ? undefined : nearest(dirname(folder), names));
}

function compilerOptions(file) {
  const settings = nearest(dirname(file), ["tsconfig.json", "jsconfig.json"]);
  if (!settings) return {};
  if (!settingsByFile.has(settings)) {
    const ts = typeScript(file);
    const host = ts && { ...ts.sys, readDirectory: () => [], onUnRecoverableConfigFileDiagnostic() {} };
    const options = ts
      ? ts.getParsedCommandLineOfConfigFile(settings, {}, host)?.options
      : { ...withoutComments(settings).compilerOptions, pathsBasePath: dirname(settings) };
    const baseUrl = options?.baseUrl && (ts ? options.baseUrl : join(dirname(settings), options.baseUrl));
    settingsByFile.set(settings, { ...options, baseUrl });
  }
  return settingsByFile.get(settings);
}

function withoutComments(file) {
  const pieces = /("(?:\\.|[^"\\])*")|\/\/.*|\/\*[^]*?\*\/|,(?=\s*[}\]])/g;
  return JSON.parse(readFileSync(file, "utf8").replace(pieces, "$1").replace(pieces, "$1"));
}

function aliased(specifier, importer) {
  const { paths = {}, baseUrl, pathsBasePath } = compilerOptions(importer);
  const found = Object.entries(paths).flatMap(([pattern, targets]) => {
    const [start, end] = pattern.split("*");
    const fits = end === undefined ? specifier === start : specifier.startsWith(start) && specifier.endsWith(end);
    const middle = specifier.slice(start.length, specifier.length - (end?.length ?? 0));
    return fits ? targets.map((each) => join(baseUrl ?? pathsBasePath, each.replace("*", middle))) : [];
  });
  return baseUrl ? [...found, join(baseUrl, specifier)] : found;
}

export async function resolve(specifier, context, next) {
  if (MARKERS.includes(specifier)) return { url: "data:text/javascript,", shortCircuit: true };
  if (isOwn(context.parentURL) && !nodeModule.isBuiltin(specifier) && !specifier.includes(":")) {
    const importer = fileURLToPath(context.parentURL);
    const stems = specifier.startsWith(".") ? [join(dirname(importer), specifier)] : aliased(specifier, importer);
    const file = stems
      .flatMap((stem) => [...ENDINGS.map((ending) => stem + ending), stem.replace(/js(x?)$/, "ts$1")])
      .find(isFile);
    if (file) return { url: pathToFileURL(file).href, shortCircuit: true };
  }
  try {
    return await next(specifier, context);
  } catch (error) {
    // A package without `exports` is imported by its short file names, as next/server is.
    if (!["ERR_MODULE_NOT_FOUND", "ERR_UNSUPPORTED_DIR_IMPORT"].includes(error.code)) throw error;
    const withEnding = (ending) => next(specifier + ending, context);
    return withEnding(".js").catch(() => withEnding("/index.js")).catch(() => Promise.reject(error));
  }
}

export async function load(url, context, next) {
  const file = isOwn(url) ? fileURLToPath(url) : "";
  if (file.endsWith(".json") && !context.importAttributes.type) {
    return { format: "module", source: `export default ${readFileSync(file, "utf8")}`, shortCircuit: true };
  }
  if (!/\.(m?ts|[jt]sx)$/.test(file)) return next(url, context);
  const code = compiled(readFileSync(file, "utf8"), file);
  const missing = Object.keys(COMMON_JS_NAMES).filter(
    (name) => code.includes(name) && !new RegExp(`(const|let|var|function) ${name}\\b`).test(code),
  );
  const head = missing.map((name) => `const ${name} = ${COMMON_JS_NAMES[name]};`).join(" ");
  const body = code.replace(/^#!.*/, "").replace(/\brequire\.main\s*===?\s*module\b/g, "false");
  return { format: "module", source: head + body, shortCircuit: true };
}

function compiled(code, fileName) {
  const ts = typeScript(fileName);
  if (!ts && nodeModule.stripTypeScriptTypes) return nodeModule.stripTypeScriptTypes(code, { mode: "transform" });
  if (!ts) throw new Error("Cannot find package 'typescript' or 'tsx', and this Node cannot strip types.");
  const { experimentalDecorators, verbatimModuleSyntax } = compilerOptions(fileName);
  const fixed = { module: "esnext", target: "es2022", jsx: "react-jsx" };
  const options = { ...fixed, experimentalDecorators, verbatimModuleSyntax };
  return ts.transpileModule(code, { fileName, compilerOptions: options }).outputText;
}
