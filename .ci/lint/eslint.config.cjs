// This is CommonJS because `require` finds packages through NODE_PATH, and `import` does not.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { files: ["static/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["static/**"], languageOptions: { globals: globals.node } },
  // The browser checks run in Node, and hand functions to the page.
  { files: [".ci/browser/**"], languageOptions: { globals: globals.browser } },
];
