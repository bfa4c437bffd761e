export * from "@leasehold/client";
