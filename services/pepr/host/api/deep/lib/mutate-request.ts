export { PeprMutateRequest } from "../../request.js";
