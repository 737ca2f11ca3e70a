export const Operation = {
  CREATE: "CREATE",
  UPDATE: "UPDATE",
  DELETE: "DELETE",
  CONNECT: "CONNECT",
} as const;

export const Event = {
  CREATE: "CREATE",
  UPDATE: "UPDATE",
  DELETE: "DELETE",
  CREATE_OR_UPDATE: "CREATEORUPDATE",
  ANY: "*",
} as const;
