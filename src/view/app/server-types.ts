// From the built declarations, since the server's source can't be checked with a browser's globals in scope.
export type { ApiResponses, TableName } from "../../../dist/view/api.js";
