import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['target/', 'tests/remote/node/', '**/.venv/'] },
  js.configs.recommended,
  { files: ['crates/**'], languageOptions: { globals: globals.browser } },
  { files: ['crates/sneck-hosts/**', 'packaging/**'], languageOptions: { globals: globals.node } },
  // Browser tests also hold functions that run in the page.
  { files: ['tests/**'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
