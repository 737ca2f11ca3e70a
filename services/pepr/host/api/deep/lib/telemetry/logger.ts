export { Log as default } from "../../../log.js";
