import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

const globals = Object.fromEntries(Object.getOwnPropertyNames(globalThis).map((it) => [it, false]));

export default defineConfig(
  { ignores: ["dist", "src/generated", "test/types"] },
  js.configs.recommended,
  { languageOptions: { globals }, rules: { complexity: ["error", 15] } },
  {
    files: ["src/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-module-boundary-types": "error" },
  },
  {
    // The Pepr host bundles this folder where none of this package's dependencies are installed.
    files: ["src/core/**"],
    rules: { "no-restricted-imports": ["error", { patterns: [{ regex: "^(?!node:|\\.)" }] }] },
  },
);
