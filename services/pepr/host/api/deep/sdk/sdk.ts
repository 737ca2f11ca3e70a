export * from "../../sdk.js";
