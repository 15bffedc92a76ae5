// A tool loop by each official SDK, plain and streamed, through the router at ANTHROPIC_BASE_URL.
// Its policy needs a default route and a daily budget.
import assert from 'node:assert/strict';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';

const { ANTHROPIC_BASE_URL: baseURL, SNECK_TOKEN: apiKey } = process.env;
assert.equal(new URL(baseURL).hostname, '127.0.0.1');
const openai = new OpenAI({ baseURL: `${baseURL}/v1`, apiKey });
const anthropic = new Anthropic({ baseURL, apiKey });

const question = { role: 'user', content: 'What is the weather in Oslo?' };
const tool = { name: 'weather', description: 'The weather in a city' };
const schema = {
  type: 'object',
  properties: { city: { type: 'string', enum: ['Oslo'] } },
  required: ['city'],
};
const asking = { model: 'auto', temperature: 0, max_tokens: 64, messages: [question] };

async function chat(streamed) {
  const send = async (request) => {
    const completions = openai.chat.completions;
    const answer = streamed ? completions.stream(request).finalChatCompletion() : completions.create(request);
    return (await answer).choices[0].message;
  };
  const tools = [{ type: 'function', function: { ...tool, parameters: schema } }];
  const first = await send({ ...asking, tools, tool_choice: 'required' });
  const [call] = first.tool_calls;
  const messages = [question, first, { role: 'tool', tool_call_id: call.id, content: 'sunny' }];
  const last = await send({ ...asking, tools, messages, max_tokens: 8 });
  return [call.function.name, JSON.parse(call.function.arguments), last.content];
}

async function responses(streamed) {
  const tools = [{ type: 'function', ...tool, parameters: schema }];
  const send = async (input, max_output_tokens, tool_choice) => {
    const request = { model: 'auto', temperature: 0, tools, tool_choice, input, max_output_tokens };
    return (await (streamed ? openai.responses.stream(request).finalResponse() : openai.responses.create(request))).output;
  };
  const call = (await send(question.content, 64, 'required')).find((item) => item.type === 'function_call');
  const result = { type: 'function_call_output', call_id: call.call_id, output: 'sunny' };
  const [last] = await send([question, call, result], 16, 'auto');
  return [call.name, JSON.parse(call.arguments), last.content[0].text];
}

async function messages(streamed) {
  const send = async (request) => {
    const answer = streamed ? anthropic.messages.stream(request).finalMessage() : anthropic.messages.create(request);
    return (await answer).content;
  };
  const tools = [{ ...tool, input_schema: schema }];
  const content = await send({ ...asking, tools, tool_choice: { type: 'any' } });
  const call = content.find((block) => block.type === 'tool_use');
  const result = { type: 'tool_result', tool_use_id: call.id, content: 'sunny' };
  const messages = [question, { role: 'assistant', content }, { role: 'user', content: [result] }];
  const [last] = await send({ ...asking, tools, messages, max_tokens: 8 });
  return [call.name, call.input, last.text];
}

for (const loop of [chat, messages, responses]) {
  for (const streamed of [false, true]) {
    const [name, input, text] = await loop(streamed);
    assert.deepEqual([name, input], ['weather', { city: 'Oslo' }]);
    assert.ok(text);
    const how = `${loop.name}${streamed ? ', streamed' : ''}`;
    console.log(`${how}: ${name}(${JSON.stringify(input)}), then ${JSON.stringify(text)}`);
  }
}

assert.ok((await anthropic.messages.countTokens({ model: 'auto', messages: [question] })).input_tokens > 0);
for (const client of [openai, anthropic]) {
  assert.equal((await client.models.list()).data[0].id, 'auto');
}

const tooDear = { ...asking, max_tokens: 1e9, stream: true };
const refusal = { status: 402, message: /sneck: \[daily-budget\]/ };
await assert.rejects(openai.chat.completions.create(tooDear), refusal);
await assert.rejects(anthropic.messages.create(tooDear), refusal);
console.log('both refuse a call past the budget');
