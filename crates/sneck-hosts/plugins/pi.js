import { report, send } from './hook.js';

/** @param {{ on(name: string, handler: (event: any, context: any) => unknown): void }} pi */
export default function sneck(pi) {
  /** @type {Map<string, Record<string, any>>} */
  const running = new Map();
  const place = (/** @type {any} */ context) => ({ session_id: context.sessionManager.getSessionId(), cwd: context.cwd });

  pi.on('input', async ({ text, source }, context) => {
    if (source !== 'extension') await send('UserPromptSubmit', { ...place(context), prompt: text });
  });

  pi.on('tool_call', async (event, context) => {
    const { toolName, toolCallId, input: given } = event;
    // Pi's own tools drop an `@` before a path.
    const path = !toolName.startsWith('mcp__') && typeof given.path === 'string' && given.path.replace(/^@/, '');
    const call = {
      ...place(context),
      permission_mode: context.hasUI ? 'default' : 'bypassPermissions',
      tool_name: toolName,
      tool_input: { ...given, ...(path && { path }) },
      tool_use_id: toolCallId,
    };
    const { refusal, question, input, remark } = await send('PreToolUse', call, context.signal);
    if (refusal) return { block: true, reason: refusal };
    if (question && !(await context.ui.confirm('Allow this?', question))) {
      return { block: true, reason: `The user said no to: ${question}` };
    }
    if (input) given.command = input.command;
    if (remark) context.ui.notify(remark);
    running.set(toolCallId, call);
  });

  pi.on('tool_result', async ({ toolCallId, content, isError }, context) => {
    const call = running.get(toolCallId);
    if (!running.delete(toolCallId) || !call) return;
    const { result, remark } = await report(call, content, isError);
    if (remark) context.ui.notify(remark);
    return result && { content: result };
  });
}
