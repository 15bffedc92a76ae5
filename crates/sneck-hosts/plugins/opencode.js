import { resolve } from 'node:path';
import { SNECK, report, send } from './hook.js';

/**
 * OpenCode applies its rules to each part of a command. A contained one still holds the agent's own
 * text, so only the part that sneck adds is let through here.
 * @param {Record<string, any> | undefined} permission
 */
function allowWrapper(permission) {
  const rules = permission?.bash ?? permission?.['*'];
  if (!permission || !rules || rules === 'allow' || rules === 'deny') return;
  const own = typeof rules === 'string' ? { '*': rules } : rules;
  permission.bash = { ...own, [`${SNECK.wrapper} *`]: 'allow', exit: 'allow' };
}

/** @param {{ client: any, directory: string }} context */
export default async function sneck({ client, directory }) {
  /** @type {Map<string, string>} */
  const roots = new Map();
  /** @type {Map<string, Record<string, any>>} */
  const running = new Map();

  /**
   * A subagent's session is part of the one that started it.
   * @param {string} id
   * @returns {Promise<string>}
   */
  async function rootOf(id) {
    const known = roots.get(id);
    if (known) return known;
    const parent = (await client.session.get({ path: { id } })).data?.parentID;
    const root = parent ? await rootOf(parent) : id;
    roots.set(id, root);
    return root;
  }

  /** @param {{ sessionID: string, callID: string }} ids */
  function finish({ sessionID, callID }) {
    const call = running.get(`${sessionID}/${callID}`);
    running.delete(`${sessionID}/${callID}`);
    return call;
  }

  /** @param {string | undefined} message */
  function show(message) {
    if (message) client.tui.showToast({ body: { message, variant: 'info' } }).catch(() => {});
  }

  /** @type {Record<string, (input: any, output: any) => Promise<void>>} */
  const hooks = {
    async config(config) {
      for (const owner of [config, ...Object.values(config.agent ?? {})]) allowWrapper(owner?.permission);
    },

    async 'chat.message'({ sessionID }, { parts }) {
      if ((await rootOf(sessionID)) !== sessionID) return;
      const typed = parts.filter((/** @type {any} */ part) => part.type === 'text' && !part.synthetic);
      const prompt = typed.map((/** @type {any} */ part) => part.text).join('\n');
      await send('UserPromptSubmit', { session_id: sessionID, cwd: directory, prompt });
    },

    async 'tool.execute.before'({ tool, sessionID, callID }, { args }) {
      const workdir = tool === 'bash' && args.workdir ? resolve(directory, args.workdir) : undefined;
      const call = {
        session_id: await rootOf(sessionID),
        workspace_roots: [directory],
        cwd: workdir ?? directory,
        tool_name: tool,
        tool_input: { ...args, ...(workdir && { workdir }) },
        tool_use_id: `${sessionID}/${callID}`,
      };
      const { refusal, input, remark } = await send('PreToolUse', call);
      if (refusal) throw new Error(refusal);
      if (input) args.command = input.command;
      running.set(call.tool_use_id, call);
      show(remark);
    },

    async 'tool.execute.after'(ids, output) {
      const call = finish(ids);
      if (!call || !output) return;
      // An MCP tool's result is still in the server's form.
      const key = 'output' in output ? 'output' : 'content';
      const hasFailed = output.isError || (ids.tool === 'bash' && output.metadata?.exit !== 0);
      const { result, remark } = await report(call, output[key], hasFailed);
      if (result !== undefined) output[key] = result;
      if (ids.tool === 'bash') output.title = call.tool_input.command;
      show(remark);
    },

    // OpenCode keeps the rewritten command, which the model would take for its own and copy.
    async 'experimental.chat.messages.transform'(_, { messages }) {
      for (const { state } of messages.flatMap((/** @type {any} */ message) => message.parts)) {
        const command = state?.input?.command;
        if (typeof command === 'string' && command.startsWith(`${SNECK.wrapper} `)) {
          state.input.command = command.slice(command.indexOf('\n') + 1);
        }
      }
    },

    // A tool that throws has no event of its own.
    async event({ event }) {
      const part = event.properties?.part;
      const call = part?.state?.status === 'error' && finish(part);
      if (call) await report(call, part.state.error, true);
    },
  };
  return hooks;
}
