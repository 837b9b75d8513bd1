// `make lint` checks the page's script with this.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [js.configs.recommended, {
  languageOptions: { ecmaVersion: 2023, sourceType: "module", globals: globals.browser },
  rules: {
    eqeqeq: "error",
    "max-len": ["error", 140],
    "no-eval": "error",
    "no-implied-eval": "error",
    "no-new-func": "error",
    "no-shadow": "error",
    "no-var": "error",
    "prefer-const": "error",
    semi: "error",
    // These would let a name from a trace become markup.
    "no-restricted-properties": ["error",
      ...["innerHTML", "outerHTML", "insertAdjacentHTML", "write", "srcdoc"].map((property) => ({ property }))],
    // make drops each import as one line, so a name must be the same in every file.
    "no-restricted-syntax": ["error", "ExportDefaultDeclaration", "ImportNamespaceSpecifier"],
  },
}];
