// The conversation that the current case is a turn of. A case of one turn is one too.

// `kept` has the agent's own objects, and is dropped when another case begins.
const conversation = { id: "", history: [], kept: {}, hasTurns: false, isContinued: false };

function beginTurn({ session, history = [] } = {}) {
  const isContinued = session === conversation.id;
  const kept = isContinued ? conversation.kept : {};
  Object.assign(conversation, { id: session ?? randomUUID(), history, kept, hasTurns: Boolean(session), isContinued });
  return kept;
}

// Returns the message after the earlier ones, or as it is if there are none.
const asChat = (message) => (conversation.history.length > 0 ? [...conversation.history, ...asMessages(message)] : message);
