export * from "../../../../sdk/node/src/core/index.js";
