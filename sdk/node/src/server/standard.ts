// gRPC's own services: health and reflection.

import { toBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import type { Server } from "@grpc/grpc-js";
import { ReflectionService } from "@grpc/reflection";
import { HealthImplementation } from "grpc-health-check";

import { Evaluator } from "../generated/postern/v1/evaluator_pb.js";

/** Gives the function that makes health checks fail. */
export function addStandardServices(server: Server): () => void {
  const fileDescriptorProtos = [Evaluator.file, ...Evaluator.file.dependencies].map((file) =>
    Buffer.from(toBinary(FileDescriptorProtoSchema, file.proto)),
  );
  const format = "Protocol Buffer 3 EnumDescriptorProto";
  new ReflectionService({ files: { format, type: {}, fileDescriptorProtos } }).addToServer(server);

  const health = new HealthImplementation({ "": "SERVING", [Evaluator.typeName]: "SERVING" });
  health.addToServer(server);
  return () => {
    for (const name of ["", Evaluator.typeName]) health.setStatus(name, "NOT_SERVING");
  };
}
