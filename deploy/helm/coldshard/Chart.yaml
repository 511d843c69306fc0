apiVersion: v2
name: coldshard
description: Moves finished sessions out of an application's SQLite database
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.28.0-0"
