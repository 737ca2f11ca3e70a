import js from "@eslint/js";
import typescript from "typescript-eslint";

const GLOBALS = ["Buffer", "URL", "console", "fetch", "process", "structuredClone"];

export default [
  { ignores: [".build"] },
  js.configs.recommended,
  ...typescript.configs.strict,
  {
    languageOptions: { globals: Object.fromEntries(GLOBALS.map((name) => [name, "readonly"])) },
    rules: { complexity: ["error", 16], "max-depth": ["error", 4] },
  },
  {
    files: ["**/*.cjs"],
    languageOptions: { sourceType: "commonjs", globals: { __filename: "readonly" } },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
];
