// Loads the agent's module, and finds the agent in it.

import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const TOP = dirname(fileURLToPath(import.meta.url));
const FILE = join(TOP, PATH);
const SOURCE = readFileSync(FILE, "utf8");

// A module need not export its agent, so a copy beside it hands over its variables.
// The copy does not start the module's own program, such as main().
async function load() {
  const copy = FILE.replace(/(\.\w+)$/, `.ratchet-${process.pid}$1`);
  const declared = [...SOURCE.matchAll(/^(?:export )?(?:const|let|var) (\w+)/gm)].map((found) => found[1]);
  const names = [...new Set([NAMES[0], ...declared])].filter((name) => name !== "default");
  const getters = names.map((name) => `get ${name}() { return typeof ${name} === "undefined" ? undefined : ${name}; }`);
  const handOver = `globalThis.ratchetModule = { variables: { ${getters} }, imported: (name) => import(name) };`;
  const starts = new RegExp(`^(?:await |void )?(?=(?:main|run|start|${NAMES[0].replaceAll("$", "\\$")})\\()`, "gm");
  writeFileSync(copy, `${SOURCE.replace(starts, "false && ")}\n;${handOver}\n`);
  try {
    const exported = await import(pathToFileURL(copy));
    const { variables, imported } = globalThis.ratchetModule;
    const first = variables[NAMES[0]] ?? exported[NAMES[0]] ?? exported.default?.[NAMES[0]];
    return { first, variables, imported };
  } finally {
    rmSync(copy);
  }
}

const project = await load();
const isClass = (value) => typeof value === "function" && /^class\b/.test(String(value));

// A list of messages in the module must not reach the next case.
const lists = Object.values(project.variables).filter((each) => Array.isArray(each) && !Object.isFrozen(each));
const firstItems = lists.map((list) => [...list]);

// Returns the agent or the function, with the object that it is a method of.
function find() {
  lists.forEach((list, index) => list.splice(0, list.length, ...firstItems[index]));
  let [found, owner] = [project.first, undefined];
  for (const name of NAMES.slice(1).filter((name) => name !== "constructor")) {
    if (typeof found === "function" && !isClass(found)) break;
    owner = isClass(found) && !(name in found) ? new found(...argumentsFor(found)) : found;
    found = owner?.[name];
  }
  if (found === undefined) throw new TypeError(`${PATH} has no ${NAMES.join(".")} once it is loaded.`);
  return { found, owner };
}
