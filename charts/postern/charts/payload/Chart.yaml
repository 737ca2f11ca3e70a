# Helm keeps a chart's files in the release's Secret, but not a subchart's. So the large ones are here.
apiVersion: v2
name: payload
description: The definitions and the module that the parent chart renders
type: application
version: 0.1.0
