// Brings the agent's tool calls to `sneck hook`. `sneck setup` writes this file, and `sneck setup --undo` removes it.
import { execFile } from 'node:child_process';

export const SNECK = { command: ['sneck', 'hook'], wrapper: 'sneck contained', seconds: 300 };

/**
 * @typedef {Record<string, any>} Fields
 * @typedef {{ refusal?: string, question?: string, input?: Fields, result?: any, remark?: string }} Answer
 */

/**
 * Never rejects: a hook that dies, hangs or cannot be started refuses.
 * @param {string} name
 * @param {Fields} event
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer>}
 */
export async function send(name, event, signal) {
  const [program, ...words] = SNECK.command;
  try {
    const input = JSON.stringify({ hook_event_name: name, ...event });
    const printed = await new Promise((resolve, reject) => {
      // It gives up a little before the agent would, which may then run the tool.
      const options = { timeout: SNECK.seconds * 1000 - 300, maxBuffer: Infinity, signal };
      const hook = execFile(program, words, options, (error, stdout) =>
        error && !(error.code === 2 && stdout.includes('"deny"')) ? reject(error.signal ?? error.code) : resolve(stdout),
      );
      hook.stdin?.on('error', () => {}).end(input);
    });
    const { hookSpecificOutput: output = {}, systemMessage: remark } = JSON.parse(printed || '{}');
    const { permissionDecision: decision, permissionDecisionReason: reason } = output;
    return {
      refusal: decision === 'deny' ? reason : undefined,
      question: decision === 'ask' ? reason : undefined,
      input: output.updatedInput,
      result: output.updatedToolOutput,
      remark,
    };
  } catch (cause) {
    const advice = 'Try again; if it persists, `sneck doctor` in a terminal says what to mend.';
    return { refusal: `sneck: [fail-closed] Nothing runs undecided, and the hook failed (${cause}). ${advice}` };
  }
}

/**
 * @param {Fields} call The event that went before the tool.
 * @param {unknown} result
 * @param {boolean} hasFailed
 */
export function report(call, result, hasFailed) {
  return send(hasFailed ? 'PostToolUseFailure' : 'PostToolUse', { ...call, tool_response: result });
}
