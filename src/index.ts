export { VERSION } from "./model/settings.js";
