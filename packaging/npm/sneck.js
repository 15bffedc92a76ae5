#!/usr/bin/env node
// Starts the binary from this system's package. Agents' hooks do not come this way.

import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { constants } from 'node:os';

const own = `sneck-${process.platform}-${process.arch}`;

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`sneck: ${message}`);
  // Agents take this status from a hook as a refusal.
  process.exit(2);
}

/** @returns {string} */
function binary() {
  const name = process.platform === 'win32' ? 'sneck.exe' : 'sneck';
  try {
    return createRequire(import.meta.url).resolve(`${own}/${name}`);
  } catch {
    fail(`${own} is missing: there is none for this system, or optional packages were left out`);
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: 'inherit' });
// A terminal sends these to the child too, and a second one would cut its clean-up short.
process.on('SIGINT', () => {});
process.on('SIGQUIT', () => {});
process.on('SIGTERM', () => child.kill('SIGTERM'));
process.on('SIGHUP', () => child.kill('SIGHUP'));
child.on('error', (error) => fail(error.message));
child.on('exit', (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
