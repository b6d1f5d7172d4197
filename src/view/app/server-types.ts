// From the built declarations, since the server's source can't be checked with a browser's globals in scope.
export type { ActionResponses, ApiResponses, TableName } from "../../../dist/view/api.js";
export type { Unfinished } from "../../../dist/view/background.js";
