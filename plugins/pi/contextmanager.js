// ContextManager's extension for Pi. It forwards events to ctxmgr-hook and applies the replies.

import { NUDGE, awaitMail, forward, guarded, mcpServer } from "../shared/forward.js";

/** @typedef {Record<string, any>} PiObject */

const HOST = "pi";
const CUSTOM_TYPE = "contextmanager";

/**
 * @param {PiObject} ctx
 * @returns {PiObject}
 */
function sessionOf(ctx) {
  return { session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd };
}

/**
 * Forwards an event, and shows the person any line that is for them.
 * @param {PiObject} ctx
 * @param {string} event
 * @param {PiObject} fields
 * @returns {ReturnType<typeof forward>}
 */
function send(ctx, event, fields) {
  const reply = forward(HOST, event, { ...fields, ...sessionOf(ctx) });
  if (reply.systemMessage) ctx.ui.notify(reply.systemMessage, "info");
  return reply;
}

export default guarded((/** @type {PiObject} */ pi) => {
  /** @type {(event: string, handler: (event: PiObject, ctx: PiObject) => unknown) => void} */
  const on = (event, handler) => pi.on(event, guarded(handler));
  /** @type {(ctx: PiObject) => unknown} */
  const listen = (ctx) =>
    ctx.hasUI && awaitMail(HOST, sessionOf(ctx), () => ctx.isIdle() && pi.sendUserMessage(NUDGE));
  /** @type {(string | undefined)[]} The context that goes with the next prompt. */
  const pending = [];
  /** @type {PiObject | undefined} */
  let lastMessage;

  on("session_start", ({ reason }, ctx) => {
    if (reason !== "reload") pending.push(send(ctx, "session_start", { reason }).context);
    listen(ctx);
  });
  on("input", ({ text, source, streamingBehavior }, ctx) => {
    const { context } = send(ctx, "input", { text, source });
    // What is typed during a turn starts no new one.
    if (streamingBehavior && context) {
      const message = { customType: CUSTOM_TYPE, content: context, display: false };
      pi.sendMessage(message, { deliverAs: streamingBehavior });
    } else {
      pending.push(context);
    }
  });
  on("before_agent_start", () => {
    const content = pending.splice(0).filter(Boolean).join("\n");
    return content ? { message: { customType: CUSTOM_TYPE, content, display: false } } : undefined;
  });
  on("tool_call", (event, ctx) => {
    const { denial } = send(ctx, "tool_call", event);
    return denial ? { block: true, reason: denial } : undefined;
  });
  on("tool_result", (event, ctx) => {
    const { context: text } = send(ctx, "tool_result", event);
    return text ? { content: [...event.content, { type: "text", text }] } : undefined;
  });
  on("agent_end", ({ messages }) => {
    lastMessage = messages.at(-1);
  });
  on("agent_before_settle", ({ entries }, ctx) => {
    const { continuation: content } = send(ctx, "agent_before_settle", { message: lastMessage });
    const entry = { type: "custom_message", customType: CUSTOM_TYPE, content, display: true };
    return content ? { entries: [...entries, entry], continue: true } : undefined;
  });
  on("agent_settled", (_, ctx) => void listen(ctx));
  on("session_before_compact", (_, ctx) => void send(ctx, "session_before_compact", {}));
  on("session_compact", ({ compactionEntry }, ctx) => {
    send(ctx, "session_compact", { summary: compactionEntry.summary });
  });
  on("session_shutdown", ({ reason }, ctx) => {
    if (reason !== "reload") send(ctx, "session_shutdown", { reason });
  });

  const server = mcpServer(HOST);
  if (server) pi.registerMcpServer("contextmanager", { ...server, exposure: "direct" });
});
