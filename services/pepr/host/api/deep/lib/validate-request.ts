export { PeprValidateRequest } from "../../request.js";
