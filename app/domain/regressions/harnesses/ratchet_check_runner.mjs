// Calls check(FAILS) of ratchet_check.mjs, or check(WORKS), and reports how that ended.
import { writeSync } from "node:fs";
import { dirname, relative } from "node:path";
import { fileURLToPath } from "node:url";

const root = dirname(fileURLToPath(import.meta.url));
const example = process.argv[2] ?? "FAILS";
let loaded = false;
Error.stackTraceLimit = 100;

function finish(report) {
  writeSync(1, `\nRATCHET_CHECK ${JSON.stringify(report)}\n`);
  process.exit(report.passed ? 0 : 1);
}

function fail(error) {
  const stack = String(error?.stack ?? error);
  writeSync(2, `${stack.slice(0, 8000)}\n`);
  const places = [...stack.matchAll(/^(?: +at (?:async )?(?:.*? \()?)?((?:file:\/\/)?\/.*?):\d+(?::\d+)?\)?$/gm)];
  const files = places
    .map(([, place]) => relative(root, place.startsWith("file:") ? fileURLToPath(place) : place))
    .reverse();
  const summary = error instanceof Error ? `${error.name}: ${error.message}` : String(error);
  finish({ passed: false, loaded, error: summary.slice(0, 2000), files });
}

process.on("uncaughtException", fail);
process.on("unhandledRejection", fail);
process.on("beforeExit", () => fail(new Error("check() waited for a promise that never settled")));
try {
  const module = await import("./ratchet_check.mjs");
  if (typeof module.check !== "function" || !(example in module)) {
    throw new ReferenceError(`ratchet_check.mjs must export check and ${example}`);
  }
  loaded = true;
  if ((await module.check(module[example])) === false) {
    throw new Error("check() returned false");
  }
  finish({ passed: true });
} catch (error) {
  fail(error);
}
