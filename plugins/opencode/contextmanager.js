// ContextManager's plugin for OpenCode. It forwards events to ctxmgr-hook and applies the replies.
// Version 1 takes the hooks that `server` returns, and version 2 those that `setup` registers.

import { NUDGE, awaitMail, forward, guarded, mcpServer } from "../shared/forward.js";

/** @typedef {Record<string, any>} HostObject */
/** @typedef {ReturnType<typeof forward>} Answer */

const HOST = "opencode";

/** The sessions of one folder, with what the later events of a turn do not repeat. */
class Sessions {
  /** @type {Map<string, {isBusy: boolean, text?: string}>} */
  open = new Map();
  /** @type {Map<string, string>} The parent of each subagent's session. */
  parents = new Map();

  /**
   * @param {string} cwd
   * @param {(line: string) => unknown} notify
   * @param {boolean} isFinal Whether no turn can go on. A rule must know that before the turn ends.
   */
  constructor(cwd, notify, isFinal) {
    this.cwd = cwd;
    this.isFinal = isFinal;
    this.notify = guarded(notify);
    process.once("exit", this.end);
  }

  /** @type {(id: string, event: string, fields?: HostObject) => Answer} */
  send(id, event, fields) {
    const parent = this.parents.get(id);
    const session = { session_id: parent ?? id, agent_id: parent && id, cwd: this.cwd };
    const reply = forward(HOST, event, { ...fields, ...session, is_final: this.isFinal });
    if (reply.systemMessage) void this.notify(reply.systemMessage);
    return reply;
  }

  /**
   * Finds out whether a new session is a subagent's. The event of its creation can come after its
   * first prompt, and a resumed one has none.
   * @type {(id: string, look: () => Promise<HostObject | undefined>) => Promise<void>}
   */
  async identify(id, look) {
    if (this.open.has(id)) return;
    const parent = (await guarded(look)())?.parentID;
    if (parent) this.parents.set(id, this.parents.get(parent) ?? parent);
  }

  /**
   * Returns the context for a prompt. No event marks a resumed session, so a prompt starts it.
   * @type {(id: string, text: string) => string}
   */
  prompt(id, text) {
    const isNew = !this.open.has(id) && !this.parents.has(id);
    this.open.set(id, { isBusy: true });
    const replies = [isNew && this.send(id, "start"), text && this.send(id, "prompt", { text })];
    return replies.flatMap((reply) => (reply && reply.context) || []).join("\n");
  }

  /** @type {(id: string, text: string) => void} */
  said(id, text) {
    const session = this.open.get(id);
    if (session) session.text = text;
  }

  /** @type {(id: string) => void} */
  compacting(id) {
    this.send(id, "compacting");
  }

  /** @type {(id: string, summary?: string) => void} */
  compacted(id, summary) {
    const session = this.open.get(id);
    if (session) this.send(id, "compacted", { text: summary ?? session.text });
    if (session) session.text = undefined;
  }

  /**
   * Ends a turn once, however often the host reports that. Returns the text to go on with.
   * @type {(id: string, event: string, fields?: HostObject) => string | undefined}
   */
  finish(id, event, fields) {
    const session = this.open.get(id);
    if (!session?.isBusy) return undefined;
    const { continuation } = this.send(id, event, { text: session.text, ...fields });
    this.open.set(id, { isBusy: Boolean(continuation) });
    return continuation;
  }

  /** @type {(id: string, wake: () => unknown) => void} */
  listen(id, wake) {
    if (this.open.get(id)?.isBusy !== false || this.parents.has(id)) return;
    awaitMail(HOST, { session_id: id }, wake);
  }

  end = guarded(() => {
    process.off("exit", this.end);
    for (const id of this.open.keys()) if (!this.parents.has(id)) this.send(id, "end");
    this.open.clear();
  });
}

/**
 * Returns a handler that denies a call by throwing, which nothing but a denial may do.
 * @param {(...given: any[]) => Answer} ask
 * @returns {(...given: any[]) => Promise<void>}
 */
function denying(ask) {
  return async (...given) => {
    const denial = (await guarded(ask)(...given))?.denial;
    if (denial) throw new Error(denial);
  };
}

/** @returns {HostObject | undefined} */
function serverEntry() {
  const started = mcpServer(HOST);
  if (!started) return undefined;
  return { type: "local", command: [started.command, ...started.args], environment: started.env };
}

/**
 * @param {HostObject} given
 * @returns {Promise<HostObject>}
 */
async function server({ client, directory }) {
  // `opencode run` exits at the first idle event, so its turn cannot go on.
  const isFinal = process.argv.includes("run");
  /** @type {(message: string) => unknown} */
  const toast = (message) => client.tui.showToast({ body: { message, variant: "info" } });
  const sessions = new Sessions(directory, toast, isFinal);
  /** @type {Set<string>} The calls that were let through and have no result yet. */
  const running = new Set();
  /** @type {Map<string, HostObject>} The agent and model that each session was last given. */
  const choices = new Map();
  /** @type {(id: string, part: HostObject) => Promise<unknown>} */
  const submit = (id, part) =>
    client.session.promptAsync({
      path: { id },
      body: { ...choices.get(id), parts: [{ type: "text", ...part }] },
    });

  /** @type {Record<string, (properties: HostObject) => unknown>} */
  const bus = {
    "session.compacted": ({ sessionID }) => sessions.compacted(sessionID),
    "session.error": ({ sessionID, error }) =>
      sessions.finish(sessionID, "error", { error: error?.data?.message ?? error?.name }),
    "session.idle": async ({ sessionID }) => {
      const text = sessions.finish(sessionID, "idle");
      if (text) await submit(sessionID, { text, synthetic: true });
      else if (!isFinal) sessions.listen(sessionID, () => submit(sessionID, { text: NUDGE }));
    },
    "message.part.updated": ({ part: { sessionID, tool, callID: id, state } }) => {
      if (state?.status !== "error" || !running.delete(id)) return;
      sessions.send(sessionID, "after", { tool, id, input: state.input, error: state.error });
    },
  };

  return {
    config: guarded((config) => {
      const contextmanager = serverEntry();
      if (contextmanager) config.mcp = { contextmanager, ...config.mcp };
    }),
    event: guarded(({ event }) => bus[event.type]?.(event.properties)),
    "chat.message": guarded(async ({ sessionID }, { message, parts }) => {
      const path = { id: sessionID };
      await sessions.identify(sessionID, async () => (await client.session.get({ path })).data);
      choices.set(sessionID, { agent: message.agent, model: message.model });
      /** @type {HostObject[]} */
      const all = parts;
      const typed = all.filter((part) => part.type === "text" && !part.synthetic);
      const text = sessions.prompt(sessionID, typed.map((part) => part.text).join("\n"));
      // Parts are ordered by their ids.
      const part = { id: `${all.at(-1)?.id}m`, sessionID, messageID: message.id, type: "text" };
      if (text) all.push({ ...part, text, synthetic: true });
    }),
    "tool.execute.before": denying(({ tool, sessionID, callID: id }, { args: input }) => {
      const reply = sessions.send(sessionID, "before", { tool, id, input });
      if (!reply.denial) running.add(id);
      return reply;
    }),
    "tool.execute.after": guarded(({ tool, sessionID, callID: id, args: input }, result) => {
      running.delete(id);
      const { output, content, metadata } = result;
      const call = { tool, id, input, output: content ?? output, exit: metadata?.exit };
      const { context: text } = sessions.send(sessionID, "after", call);
      if (text && content) content.push({ type: "text", text });
      else if (text) result.output += `\n${text}`;
    }),
    "experimental.text.complete": guarded(({ sessionID }, { text }) =>
      sessions.said(sessionID, text),
    ),
    "experimental.session.compacting": guarded(({ sessionID }) => sessions.compacting(sessionID)),
    dispose: sessions.end,
  };
}

/**
 * @param {HostObject} ctx
 * @returns {Promise<(() => Promise<void>) | undefined>}
 */
async function setup(ctx) {
  // Version 1 calls this too.
  if (!ctx.session || !ctx.tool) return undefined;
  const sessions = new Sessions(ctx.location.directory, () => {}, false);
  /** @type {(event: string, handler: (event: HostObject) => unknown) => Promise<unknown>} */
  const on = (event, handler) => ctx.session.hook(event, guarded(handler));

  await on("prompt", async ({ sessionID, prompt }) => {
    await sessions.identify(sessionID, () => ctx.session.get({ sessionID }));
    const context = sessions.prompt(sessionID, prompt.text);
    if (context) prompt.text += `\n${context}`;
  });
  await on("compaction", ({ sessionID }) => sessions.compacting(sessionID));
  await on("experimental.idle", async ({ sessionID }) => {
    const text = sessions.finish(sessionID, "idle");
    if (text) await ctx.session.synthetic({ sessionID, text });
    else sessions.listen(sessionID, () => ctx.session.prompt({ sessionID, text: NUDGE }));
  });
  await ctx.tool.hook(
    "execute.before",
    denying(({ sessionID, tool, id, input }) =>
      sessions.send(sessionID, "before", { tool, id, input }),
    ),
  );
  await ctx.tool.hook(
    "execute.after",
    guarded((event) => {
      const { sessionID, tool, id, input, result, error } = event;
      const outcome = { output: result?.content, exit: result?.metadata?.exit };
      const call = { tool, id, input, error: error?.message, ...outcome };
      const { context: text } = sessions.send(sessionID, "after", call);
      if (text) event.result = { ...result, content: [...result.content, { type: "text", text }] };
    }),
  );
  const entry = serverEntry();
  if (entry) {
    await ctx.mcp.transform((/** @type {HostObject} */ servers) => {
      servers.set("contextmanager", { ...entry, codemode: false });
    });
  }

  /** @type {Record<string, (data: HostObject) => unknown>} */
  const bus = {
    "session.text.ended": ({ sessionID, text }) => sessions.said(sessionID, text),
    "session.compaction.ended": ({ sessionID, text }) => sessions.compacted(sessionID, text),
    "session.execution.failed": ({ sessionID, error }) =>
      sessions.finish(sessionID, "error", { error: error?.message }),
  };
  const handle = guarded((event) => bus[event.type]?.(event.data));
  void guarded(async () => {
    for await (const event of ctx.event.subscribe()) await handle(event);
  })();
  return sessions.end;
}

export default { id: "contextmanager", server, setup: guarded(setup) };
