// Sends a Node program's model requests to Ratchet's gateway. NODE_OPTIONS loads it at start-up.
// Only the address of a request changes, just before it leaves the HTTP client.

"use strict";

const http = require("node:http");
const https = require("node:https");
const Module = require("node:module");

const GATEWAY = process.env.RATCHET_GATEWAY;
const MODEL_URLS = new RegExp(process.env.RATCHET_GATEWAY_PATTERN ?? "(?!)");
const modelHosts = new Set();

// The gateway's address for a request that may be to a model.
function redirected(method, address) {
  if (String(method).toUpperCase() !== "POST") return undefined;
  let url;
  try {
    url = new URL(address);
  } catch {
    return undefined;
  }
  if (!/^https?:$/.test(url.protocol) || url.host === new URL(GATEWAY).host) return undefined;
  if (MODEL_URLS.test(url.origin + url.pathname)) modelHosts.add(url.host);
  if (!modelHosts.has(url.host)) return undefined;
  return `${GATEWAY}/${url.protocol.slice(0, -1)}/${url.host}${url.pathname}${url.search}`;
}

// For fetch, and for undici's request. A dispatcher may lead to a proxy, which the gateway uses itself.
function patchedFetch(send) {
  return function (input, options, ...rest) {
    const isRequest = typeof input?.url === "string";
    const url = redirected(options?.method ?? input?.method, isRequest ? input.url : input);
    if (!url) return send.call(this, input, options, ...rest);
    const target = isRequest ? new input.constructor(url, input) : url;
    const { dispatcher, ...kept } = options ?? {};
    return send.call(this, target, kept, ...rest);
  };
}

// This covers axios, node-fetch and the AWS SDK over HTTP/1.
function patchedRequest(send, protocol, sendPlain) {
  return function (...given) {
    const base = typeof given[0] === "string" || given[0] instanceof URL ? given[0] : undefined;
    const options = given.find((each) => each && typeof each === "object" && each !== base) ?? {};
    const name = options.hostname ?? options.host ?? "localhost";
    const host = require("node:net").isIPv6(name) ? `[${name}]` : name;
    const port = options.port && !/:\d+$/.test(host) ? `:${options.port}` : "";
    const origin = base ?? `${options.protocol ?? protocol}//${host}${port}`;
    let url;
    try {
      url = !options.socketPath && redirected(options.method, new URL(options.path ?? "", origin));
    } catch {
      // Node reports what is wrong with the address.
    }
    if (!url) return send.apply(this, given);
    const { method, headers, signal, timeout, auth } = options;
    const callback = given.find((each) => typeof each === "function");
    return sendPlain(url, { method, headers, signal, timeout, auth }, callback);
  };
}

function patchUndici() {
  const load = Module._load;
  const patched = new WeakSet();
  Module._load = function (name, ...rest) {
    const loaded = load.call(this, name, ...rest);
    if (/^undici$|[/\\]undici[/\\]index\.js$/.test(name) && loaded?.fetch && !patched.has(loaded)) {
      patched.add(loaded);
      loaded.fetch = patchedFetch(loaded.fetch);
      loaded.request = patchedFetch(loaded.request);
    }
    return loaded;
  };
}

// For a dry run: every connection that is not to Ratchet goes to a port that closes it.
function cutOff({ closed_port: closedPort, allowed }) {
  const { Socket } = require("node:net");
  const connect = Socket.prototype.connect;
  Socket.prototype.connect = function (...given) {
    const [first, second] = Array.isArray(given[0]) ? given[0] : given;
    const { port, host } = typeof first === "object" ? first : { port: Number(first), host: second };
    if (!port || allowed.includes(`${host}:${port}`)) return connect.apply(this, given);
    return connect.call(this, { host: "127.0.0.1", port: closedPort });
  };
}

if (GATEWAY) {
  if (process.env.RATCHET_DRY_RUN) cutOff(JSON.parse(process.env.RATCHET_DRY_RUN));
  const sendPlain = http.request;
  http.request = patchedRequest(http.request, "http:", sendPlain);
  https.request = patchedRequest(https.request, "https:", sendPlain);
  Module.syncBuiltinESMExports();
  if (globalThis.fetch) globalThis.fetch = patchedFetch(globalThis.fetch);
  patchUndici();
}
