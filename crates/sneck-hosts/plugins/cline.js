import { report, send } from './hook.js';

/** @type {{ session_id?: string, cwd?: string }} */
let place = {};
/** @type {Map<string, { calls: Record<string, any>[], isRefused: boolean }>} */
const running = new Map();

/**
 * Cline runs each command of a list in a shell of its own, so each is judged and contained alone.
 * @param {string} tool
 * @param {any} input
 * @returns {string[] | undefined}
 */
function commandsOf(tool, input) {
  const commands = tool === 'run_commands' && Object.keys(input ?? {}).length === 1 && input.commands;
  const isPlain = Array.isArray(commands) && commands.length && commands.every((it) => typeof it === 'string');
  return isPlain ? commands : undefined;
}

/** @type {Record<string, (context: any) => Promise<unknown>>} */
const hooks = {
  async beforeRun({ snapshot }) {
    const parts = snapshot.parentAgentId ? [] : (snapshot.messages.at(-1)?.content ?? []);
    for (const { text } of parts) {
      const prompt = text?.match(/^<user_input[^>]*>([^]*)<\/user_input>/)?.[1];
      if (prompt) await send('UserPromptSubmit', { ...place, prompt });
    }
  },

  async beforeTool({ toolCall: { toolName, toolCallId }, input }) {
    const commands = commandsOf(toolName, input);
    const whole = input?.constructor === Object ? input : { [toolName === 'run_commands' ? 'commands' : 'input']: input };
    const calls = (commands?.map((command) => ({ command })) ?? [whole]).map((part, index) => ({
      ...place,
      tool_name: toolName,
      tool_input: part,
      tool_use_id: `${toolCallId}/${index}`,
      takes_command: Boolean(commands),
    }));
    const answers = await Promise.all(calls.map((call) => send('PreToolUse', call)));
    const reason = answers.flatMap(({ refusal }) => refusal ?? []).join('\n');
    running.set(toolCallId, { calls: calls.filter((_, index) => !answers[index].refusal), isRefused: Boolean(reason) });
    if (reason) return { skip: true, reason };
    return commands && { input: { commands: commands.map((command, index) => answers[index].input?.command ?? command) } };
  },

  async afterTool({ toolCall: { toolCallId }, result: { output, isError } }) {
    const { calls = [], isRefused = false } = running.get(toolCallId) ?? {};
    running.delete(toolCallId);
    const isSplit = calls[0]?.takes_command && Array.isArray(output);
    const reports = calls.map(async (call, index) => {
      const part = isSplit ? { ...output[index], query: call.tool_input.command } : output;
      const hasFailed = isError || [part].flat().some((it) => it?.success === false);
      return (await report({ ...call, is_interrupt: isRefused }, part, hasFailed)).result ?? part;
    });
    const parts = await Promise.all(reports);
    return calls.length && !isRefused ? { result: { output: isSplit ? parts : parts[0], isError } } : undefined;
  },
};

export default {
  name: 'sneck',
  manifest: { capabilities: ['hooks'] },
  setup(/** @type {unknown} */ _api, /** @type {any} */ context) {
    place = { session_id: context.session?.sessionId, cwd: context.cwd ?? context.workspaceInfo?.rootPath };
  },
  hooks,
};
