// Calls the function or route handler that runs the agent.

// The project may keep a conversation in any variable, so each gets a process.
answer.needsNewProcess = true;

async function answer(input, turn) {
  const { found, owner } = (beginTurn(turn).function ??= find());
  const isRoute = /^(req|request)$/.test(parametersOf(found)[0]?.name) && /\.json\(\)/.test(String(found));
  const given = isRoute ? [requestFor(found, input), { params: {} }] : argumentsFor(found, input);
  const [write, printed] = [process.stdout.write, []];
  process.stdout.write = (chunk, ...rest) => printed.push(String(chunk)) && process.stderr.write(chunk, ...rest);
  try {
    // A function that returns nothing answers by printing.
    const output = (await plain(found.apply(owner, given))) ?? (printed.join("").trim() || undefined);
    if (output === undefined) throw new TypeError(`${NAMES.join(".")} returned nothing.`);
    return output;
  } finally {
    process.stdout.write = write;
  }
}
