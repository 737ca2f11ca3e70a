export * from "../../utils.js";
