apiVersion: v2
name: leasehold
description: A server for persistent game worlds too big for one process
type: application
version: 0.1.0
appVersion: 0.1.0
# The first release in which a container can sleep before it stops, without a shell.
kubeVersion: ">=1.30.0-0"
