function isOutage(error) {
  const status = error?.status ?? error?.statusCode;
  const kind = `${error?.constructor?.name} ${error?.code}`;
  if (status === 408 || status === 429 || status >= 500) return true;
  if (/Connection|Timeout|ECONN|ETIMEDOUT|EAI_AGAIN/.test(kind)) return true;
  return [error?.cause, error?.lastError].some((inner) => inner && isOutage(inner));
}

for await (const line of (await import("node:readline")).createInterface({ input: process.stdin })) {
  const { id, input, session, history } = JSON.parse(line);
  let reply;
  try {
    reply = JSON.stringify({ id, output: (await answer(input, { session, history })) ?? null, new_process: session && Boolean(answer.needsNewProcess) });
  } catch (error) {
    console.error(error?.stack ?? error);
    reply = JSON.stringify({ id, error: String(error), retryable: isOutage(error) });
  }
  process.stdout.write(`\n${reply}\n`);
}
