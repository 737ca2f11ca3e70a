import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  { ignores: [".build"] },
  js.configs.recommended,
  ...typescript.configs.strict,
  {
    languageOptions: { globals: { process: "readonly", console: "readonly" } },
    rules: { complexity: ["error", 16], "max-depth": ["error", 4] },
  },
];
