// A local chain, and sellers built on the official x402 and mppx libraries.
// It takes fixed ports, and the libraries know public endpoints: run it in a network namespace.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

import { x402Client } from '@x402/core/client';
import { x402Facilitator } from '@x402/core/facilitator';
import { toFacilitatorEvmSigner } from '@x402/evm';
import { registerExactEvmScheme as registerPayer } from '@x402/evm/exact/client';
import { registerExactEvmScheme as registerFacilitator } from '@x402/evm/exact/facilitator';
import { ExactEvmScheme } from '@x402/evm/exact/server';
import { EVM_NETWORK_CHAIN_ID_MAP } from '@x402/evm/v1';
import { paymentMiddleware, x402ResourceServer } from '@x402/express';
import express from 'express';
import { evm, Mppx } from 'mppx/server';
import solc from 'solc';
import { createTestClient, http, parseSignature, publicActions, walletActions } from 'viem';
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts';
import { foundry } from 'viem/chains';

import { takeOrders } from './orders.js';

const SHOP = 'http://127.0.0.1:4021';
const NETWORK = 'eip155:84532';
const USDC = '0x036CbD53842c5426634e7929541eC2318f3dCF7e';
const here = (path) => fileURLToPath(new URL(path, import.meta.url));

const platform = `${process.platform}-${process.arch.replace('x64', 'amd64')}`;
const anvil = spawn(here(`node_modules/@foundry-rs/anvil-${platform}/bin/anvil`), ['--chain-id', '84532', '--silent']);
process.on('exit', () => anvil.kill());

const compiled = solc.compile(JSON.stringify({
  language: 'Solidity',
  sources: { token: { content: readFileSync(here('Token.sol'), 'utf8') } },
  settings: {
    viaIR: true,
    optimizer: { enabled: true },
    evmVersion: 'cancun',
    outputSelection: { '*': { '*': ['abi', 'evm.deployedBytecode.object'] } },
  },
}));
const { abi, evm: code } = JSON.parse(compiled).contracts.token.Token;

const [relayer, seller, stranger] = [0, 1, 2].map(() => privateKeyToAccount(generatePrivateKey()));
const chain = createTestClient({
  account: relayer,
  chain: { ...foundry, id: 84532 },
  mode: 'anvil',
  pollingInterval: 50,
  transport: http('http://127.0.0.1:8545', { retryCount: 8 }),
}).extend(publicActions).extend(walletActions);
await chain.setCode({ address: USDC, bytecode: `0x${code.deployedBytecode.object}` });
await chain.setBalance({ address: relayer.address, value: 10n ** 20n });

async function transact(functionName, args) {
  const hash = await chain.writeContract({ address: USDC, abi, functionName, args });
  return (await chain.waitForTransactionReceipt({ hash })).transactionHash;
}

function submit({ from, to, value, validAfter, validBefore, nonce }, signature) {
  const { v, r, s } = parseSignature(signature);
  return transact('transferWithAuthorization', [from, to, value, validAfter, validBefore, nonce, Number(v), r, s]);
}

const facilitator = new x402Facilitator();
registerFacilitator(facilitator, {
  signer: toFacilitatorEvmSigner({ ...chain, address: relayer.address }),
  networks: NETWORK,
});
const resourceServer = new x402ResourceServer({
  verify: (payment, terms) => facilitator.verify(payment, terms),
  settle: (payment, terms) => facilitator.settle(payment, terms),
  getSupported: async () => facilitator.getSupported(),
}).register(NETWORK, new ExactEvmScheme());

const app = express();
const priced = (price, extra) => ({ accepts: { scheme: 'exact', price, network: NETWORK, payTo: seller.address, extra } });
app.use(paymentMiddleware({
  'GET /v2': priced('$0.01'),
  'POST /echo': priced('$0.02', { paymentFlow: 'upfront' }),
  'GET /broken': priced('$0.5'),
  'GET /dear': priced('$500'),
}, resourceServer));
app.get(['/v2', '/dear'], (_, response) => response.send('bought by x402 v2'));
app.post('/echo', express.json(), (request, response) => response.send(`${request.get('x-tone')} ${request.body.word}`));

// Keeps the authorization and delivers nothing.
const kept = [];
app.get('/broken', (request, response) => {
  kept.push(JSON.parse(atob(request.get('payment-signature'))).payload);
  response.status(500).end();
});

// The library's middleware speaks only version 2; its facilitator still settles version 1.
const firstVersion = {
  scheme: 'exact',
  network: 'base-sepolia',
  maxAmountRequired: '30000',
  asset: USDC,
  payTo: seller.address,
  resource: `${SHOP}/v1`,
  description: '',
  maxTimeoutSeconds: 60,
  extra: { name: 'USDC', version: '2' },
};
app.get('/v1', async (request, response) => {
  const payment = request.get('x-payment');
  const settled = payment && (await facilitator.settle(JSON.parse(atob(payment)), firstVersion));
  if (settled?.success) {
    response.set('X-PAYMENT-RESPONSE', btoa(JSON.stringify(settled))).send('bought by x402 v1');
  } else {
    response.status(402).json({ x402Version: 1, error: settled?.errorReason ?? 'unpaid', accepts: [firstVersion] });
  }
});

const mpp = Mppx.create({
  secretKey: generatePrivateKey(),
  realm: '127.0.0.1',
  methods: [evm.charge({
    currency: evm.assets.baseSepolia.USDC,
    recipient: seller.address,
    settle: async ({ payload }) => ({ reference: await submit(payload, payload.signature) }),
  })],
});
app.get('/mpp', async (request, response) => {
  const charged = await mpp.evm.charge({ amount: '0.04' })(new Request(SHOP + request.url, { headers: request.headers }));
  const goods = new Response(`bought by ${request.get('authorization') ? 'MPP' : 'something else'}`);
  const answer = charged.status === 402 ? charged.challenge : charged.withReceipt(goods);
  response.status(answer.status).set(Object.fromEntries(answer.headers)).send(await answer.text());
});
await new Promise((listening) => app.listen(4021, '127.0.0.1', listening));

await takeOrders({
  mint: (address, units) => transact('mint', [address, units]),
  balance: async (address = seller.address) =>
    Number(await chain.readContract({ address: USDC, abi, functionName: 'balanceOf', args: [address] })),
  networks: () => EVM_NETWORK_CHAIN_ID_MAP,
  cashKept: () => submit(kept[0].authorization, kept[0].signature),
  async passTime(seconds) {
    await chain.increaseTime({ seconds });
    await chain.mine({ blocks: 1 });
  },
  /** A payment by the official client, from a wallet that sneck does not hold. */
  async strangersPayment(amount) {
    const demand = JSON.parse(atob((await fetch(`${SHOP}/v2`)).headers.get('payment-required')));
    demand.accepts[0].amount = amount;
    const client = new x402Client();
    registerPayer(client, { signer: stranger });
    return client.createPaymentPayload(demand);
  },
});
