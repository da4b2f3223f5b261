// Runs ctxmgr-hook for a host whose plugins are JavaScript.

import { spawn, spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";

/** @typedef {Record<string, any>} Loose An object whose shape the host decides. */

/**
 * @typedef {object} Reply
 * @property {string} [context] Text for the model.
 * @property {string} [systemMessage] A line for the person.
 * @property {string} [denial] Why the call must not run.
 * @property {string} [continuation] The text with which the turn goes on.
 */

/**
 * Setup fills this in. A project's copy has no server, and names itself in `words`.
 * @type {{hook: string, server: string | null, words: string[], env: Record<string, string>}}
 */
const INSTALLED = {"hook":"ctxmgr-hook","server":"ctxmgr","words":[],"env":{}};

export const NUDGE = "[ContextManager] Agent mail.";
const TIME_LIMIT_MS = 10_000;
let hasWarned = false;

/** @returns {NodeJS.ProcessEnv} */
function environment() {
  const PATH = [process.env.PATH, join(homedir(), ".local", "bin")].join(delimiter);
  return { ...process.env, ...INSTALLED.env, PATH };
}

/**
 * Returns how to start the MCP server, unless this copy has none.
 * @param {string} host
 * @returns {{command: string, args: string[], env: Record<string, string>} | undefined}
 */
export function mcpServer(host) {
  const { server, env } = INSTALLED;
  return server ? { command: server, args: ["mcp", "--host", host], env } : undefined;
}

/**
 * Sends one event and waits for the reply, so that events keep their order and outlive the host.
 * @param {string} host
 * @param {string} event
 * @param {Loose} payload
 * @returns {Reply}
 */
export function forward(host, event, payload) {
  const { error, stdout } = spawnSync(INSTALLED.hook, [host, event, ...INSTALLED.words], {
    input: JSON.stringify({ ...payload, forwarded_by: host }),
    env: environment(),
    encoding: "utf8",
    timeout: TIME_LIMIT_MS,
    windowsHide: true,
  });
  if (stdout) return JSON.parse(stdout);
  // A teammate need not have the programs.
  if (hasWarned || !INSTALLED.server) return {};
  hasWarned = true;
  const cause = error?.message ?? "no reply";
  const warning = `ContextManager is not recording: its plugin cannot run ctxmgr-hook (${cause}).`;
  return { systemMessage: warning, context: `Tell the user once: ${warning}` };
}

/**
 * Calls `wake` if mail comes for an idle session. The waiting does not keep the host alive.
 * @param {string} host
 * @param {Loose} session
 * @param {() => unknown} wake
 * @returns {void}
 */
export function awaitMail(host, session, wake) {
  const env = { ...environment(), CONTEXTMANAGER_ATTENDED: "1" };
  const waiter = spawn(INSTALLED.hook, [host, "Wait"], {
    env,
    stdio: ["pipe", "ignore", "ignore"],
    windowsHide: true,
  });
  // `forward` reports a program that cannot run.
  for (const source of [waiter, waiter.stdin]) source.on("error", () => {});
  waiter.on("exit", guarded((code) => code === 2 && wake()));
  waiter.stdin.end(JSON.stringify({ ...session, forwarded_by: host }));
  waiter.unref();
}

/**
 * Keeps a handler's errors from the host, which would deny the user's call for them.
 * @template T
 * @param {(...given: any[]) => T} handler
 * @returns {(...given: any[]) => Promise<T | undefined>}
 */
export function guarded(handler) {
  return async (...given) => {
    try {
      return await handler(...given);
    } catch (error) {
      console.error(`ContextManager: ${error}`);
      return undefined;
    }
  };
}
