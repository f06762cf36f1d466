
import { spawnSync } from "node:child_process";

export const Oops = async ({ client, directory }) => {
  // A subagent has a session of its own. Its calls belong to the turn that started it.
  const parents = new Map();
  // The calls that have begun. One that throws gets no `tool.execute.after`.
  const running = new Map();
  let hasWarned = false;

  const rootOf = (session) => (parents.has(session) ? rootOf(parents.get(session)) : session);

  function show(message) {
    Promise.resolve(client?.tui?.showToast?.({ body: { message, variant: "warning" } })).catch(() => {});
  }

  // It waits, so that events stay in order and the last is sent before OpenCode exits. It never throws: that would
  // refuse the call.
  function send(event, session, fields = {}) {
    const hook = settings.hooks[event]?.[0];
    if (!hook) return {};
    try {
      const subagent = parents.has(session) ? session : undefined;
      const sender = { agent: "opencode", session: rootOf(session), subagent, cwd: directory, project: directory };
      const input = JSON.stringify({ event, ...sender, ...fields });
      const ran = spawnSync(hook.command, hook.args, { input, timeout: hook.timeout * 1000, encoding: "utf8" });
      if (ran.error || ran.status !== 0) throw ran.error ?? new Error(ran.stderr.trim());
      const reply = JSON.parse(ran.stdout);
      if (reply.notice) show(reply.notice);
      hasWarned = false;
      return reply;
    } catch (error) {
      if (!hasWarned) show(`oops is not protecting your files: ${error.message}`);
      hasWarned = true;
      return {};
    }
  }

  function endCall(session, call) {
    const fields = running.get(call);
    if (running.delete(call)) send("after", session, fields);
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (parents.has(sessionID)) return;
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const { context } = send("prompt", sessionID, { prompt: typed.map((part) => part.text).join("\n") });
      if (context && parts.length > 0) {
        const id = `${parts.at(-1).id}oops`;
        parts.push({ id, sessionID, messageID: message.id, type: "text", text: context, synthetic: true });
      }
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const fields = { call: callID, tool, input: args };
      const { ask } = send("before", sessionID, fields);
      running.set(callID, fields);
      // A plugin cannot ask.
      if (ask) throw new Error(`${ask} Ask them to run it themselves.`);
    },
    "tool.execute.after": async ({ sessionID, callID }) => endCall(sessionID, callID),
    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties ?? {};
      if (type === "session.created" && info.parentID) parents.set(info.id, info.parentID);
      else if (type === "session.created") send("start", info.id);
      else if (type === "session.idle" && !parents.has(sessionID)) send("end", sessionID);
      else if (type === "message.part.updated" && part?.state?.status === "error") endCall(part.sessionID, part.callID);
    },
  };
};
