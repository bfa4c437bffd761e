export { Client, connect, type ConnectOptions } from "./client.ts";
export { Interpolator, type InterpolatorOptions } from "./interpolator.ts";
export type { Pose } from "./pose.ts";
export { Predictor, type PredictorOptions } from "./predictor.ts";
export type {
  Chunk,
  ChunkOf,
  ClientEvents,
  Clock,
  CloseCause,
  ConnectionState,
  Entity,
  Entry,
  GameTypes,
  MapOf,
  PlanePoint,
  Session,
  ShownOf,
  Skip,
  WorldMap,
  WorldTime,
} from "./types.ts";
export type { View } from "./view.ts";
