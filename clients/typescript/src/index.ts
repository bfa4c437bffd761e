export { Client, connect, type ConnectOptions } from "./client.js";
export { Interpolator, type InterpolatorOptions } from "./interpolator.js";
export type { Socket, SocketConstructor } from "./link.js";
export type { Pose } from "./pose.js";
export { Predictor, type PredictorOptions } from "./predictor.js";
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
} from "./types.js";
export type { View } from "./view.js";
