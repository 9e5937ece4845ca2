// Gives a case's input to a function, by the names of its parameters.

import { randomUUID } from "node:crypto";

// The usual names of an input, the likeliest first.
const INPUT_NAMES = ["input", "question", "query", "message", "text", "request", "prompt", "task", "topic", "content", "msg", "q", "goal"];

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const isChat = (value) => Array.isArray(value) && value.length > 0 && value.every((each) => each?.role);
const isHistory = (name) => /(messages|history|conversation)$/i.test(name);
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const asMessages = (value) => (isChat(value) ? [...value] : [{ role: "user", content: asText(value) }]);

// Returns the name that stands for the input, such as `question` or `userQuery`.
function inputName(names) {
  const lastWord = (name) => name.split(/_|(?=[A-Z])/).at(-1).toLowerCase();
  const rank = (name) => INPUT_NAMES.indexOf(lastWord(name)) - (name.startsWith("user") ? 100 : 0);
  const fitting = names.filter((name) => INPUT_NAMES.includes(lastWord(name)) && !/^(system|error|on[A-Z])/.test(name));
  return fitting.sort((one, other) => rank(one) - rank(other))[0];
}

// The AI SDK's chat hooks send messages with parts, which a provider's own SDK would refuse.
function messagesFor(input) {
  const hasParts = /UIMessage|convertToModelMessages|createAgentUIStream|\.parts\b/.test(SOURCE);
  const withParts = (each) => ({ id: randomUUID(), ...each, parts: each.parts ?? [{ type: "text", text: each.content }] });
  return asMessages(input).map((each) => (hasParts ? withParts(each) : each));
}

// Returns the items of the bracketed list that starts at `start`.
function listAt(code, start) {
  const items = [""];
  let depth = 0;
  for (const [token] of code.slice(start).matchAll(/(["'`])(?:\\.|(?!\1)[^\\])*\1|\/\/.*|\/\*[^]*?\*\/|[^]/g)) {
    if (")]}".includes(token) && --depth === 0) break;
    if (token === "," && depth === 1) items.push("");
    else if (depth > 0 && !/^\/[/*]/.test(token)) items[items.length - 1] += token;
    if ("([{".includes(token)) depth++;
  }
  return items.map((item) => item.trim()).filter((item) => item && !item.startsWith("..."));
}

// A parameter is optional if it has a default, or if the module's code allows for its absence.
function parameter(item) {
  const name = item.match(/^[\w$]*/)[0].replaceAll("$", "\\$");
  const allowed = `\\b${name}\\s*(\\?|\\|\\||&&)|if\\s*\\(${name}\\b|\\b${name}:.*\\.(optional|default|nullish)\\(`;
  const hasDefault = /^[\w$\s:]+=|\}\s*=[^}]*(\{\s*\})?$/.test(item);
  return { name: item.match(/^[\w$]*/)[0], isOptional: hasDefault || (name !== "" && new RegExp(allowed).test(SOURCE)) };
}

// The keys that code reads from an object: `const { a } = HOLDER` and `HOLDER.b`.
function keysRead(code, holder) {
  const unpacked = [...code.matchAll(new RegExp(`(?:const|let|var)\\s*(?=\\{[^;]*?\\}\\s*=\\s*(?:${holder})(?![\\w.]))`, "g"))];
  const start = unpacked.at(-1);
  const read = [...code.matchAll(new RegExp(`(?<![\\w.])(?:${holder})\\??\\.(\\w+)\\b(?!\\()`, "g"))].map((found) => found[1]);
  const items = [...(start ? listAt(code, start.index + start[0].length) : []), ...new Set(read)];
  return items.map(parameter).filter(({ name }) => !(name in String.prototype));
}

// Each has a `name`, and `keys` if it is an object that the function takes apart.
function parametersOf(callable) {
  const whole = String(callable);
  const code = isClass(callable) ? whole.slice(whole.search(/\bconstructor\s*\(|$/)) : whole;
  const single = code.match(/^(?:async\s+)?([\w$]+)\s*=>/);
  return (single ? [single[1]] : listAt(code, Math.max(code.indexOf("("), 0))).map((item) => {
    const { name, isOptional } = parameter(item);
    const keys = item.startsWith("{") ? listAt(item, 0).map(parameter) : keysRead(code, name.replaceAll("$", "\\$") || "\\0");
    return { name, isOptional, keys };
  });
}

// Returns the values, by name, that carry the whole input.
function placedInput(parameters, input) {
  const names = parameters.map(({ name }) => name);
  const keys = isObject(input) ? Object.keys(input) : [];
  if (keys.length > 0 && keys.every((key) => names.includes(key))) return input;
  const required = parameters.filter(({ isOptional }) => !isOptional).map(({ name }) => name);
  const history = names.find(isHistory);
  const name = inputName(required) ?? required.find(isHistory) ?? inputName(names) ?? history ?? required[0] ?? names[0];
  if (name === undefined) throw new TypeError(`${NAMES.join(".")} has no parameter for a case's input.`);
  const chat = history ? asChat(input) : input;
  if (name === history) return { [name]: messagesFor(chat) };
  if (history && isChat(chat)) return { [name]: chat.at(-1).content, [history]: messagesFor(chat).slice(0, -1) };
  return { [name]: input };
}

// The value of a parameter that a case does not give. A required one is never left undefined.
function valueFor({ name, isOptional, keys = [] }) {
  if (name === "") return isOptional ? undefined : objectFor(keys, {});
  if (isHistory(name)) return [...conversation.history];
  if (conversation.hasTurns && /^(session|thread|conversation|chat)_?id$/i.test(name)) return conversation.id;
  if (isOptional || /signal$/i.test(name)) return undefined;
  if (/^((session|thread|conversation|chat|run|request|user)_?)?id$/i.test(name)) return conversation.id || randomUUID();
  if (/^on[A-Z]/.test(name)) return () => {};
  const own = project.variables[name] ?? project.variables[name.toUpperCase()];
  if (own !== undefined) return own;
  if (keys.length > 0 || /^(options|opts|config)$/.test(name)) return objectFor(keys, {});
  throw new TypeError(
    `${NAMES.join(".")} needs \`${name}\`, and nothing gives it. A case whose input is an object gives its keys by name.`,
  );
}

function objectFor(keys, given) {
  const others = keys.filter(({ name }) => !(name in given)).map((key) => [key.name, valueFor(key)]);
  return { ...Object.fromEntries(others.filter(([, value]) => value !== undefined)), ...given };
}

// Without an input, these are the arguments of a constructor or a factory.
function argumentsFor(callable, input) {
  const parameters = parametersOf(callable);
  if (input === undefined) return parameters.map(valueFor);
  const [first, ...rest] = parameters;
  const keyNames = first?.keys.map(({ name }) => name) ?? [];
  const holdsInput = inputName(keyNames) || keyNames.some(isHistory) || !inputName(rest.map(({ name }) => name));
  if (keyNames.length > 0 && holdsInput && !isHistory(first.name)) {
    const isWhole = isObject(input) && first.name !== "" && keyNames.some((name) => name in input);
    return [objectFor(first.keys, isWhole ? input : placedInput(first.keys, input)), ...rest.map(valueFor)];
  }
  const given = placedInput(parameters, input);
  const shaped = (value) => (isObject(value) && given !== input ? textOrObject(callable, value) : value);
  return parameters.map((each) => (each.name in given ? shaped(given[each.name]) : valueFor(each)));
}

// A function that reads no key of its parameter would show the model "[object Object]".
function textOrObject(callable, value) {
  return /JSON\.stringify|\.\.\./.test(String(callable)) ? value : asText(value);
}

// The request that a route handler expects, with the keys that it reads from the body.
function requestFor(handler, input) {
  const code = String(handler);
  const parsed = "\\(?await [\\w$]+\\.json\\(\\)\\)?";
  const named = code.match(new RegExp(`([\\w$]+)\\s*=\\s*(?:[\\w$.]+\\(\\s*)?${parsed}`))?.[1];
  const keys = keysRead(code, named ? `(?:[\\w$.]+\\()?${named}\\)?` : `(?:[\\w$.]+\\(\\s*)?${parsed}`);
  if (keys.length === 0 && !isObject(input)) throw new TypeError(`It is unclear which keys ${NAMES.join(".")} reads from a request.`);
  const body = keys.length === 0 ? input : objectFor(keys, placedInput(keys, input));
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const request = new Request("http://localhost/", options);
  return Object.assign(request, { nextUrl: new URL(request.url) });
}
