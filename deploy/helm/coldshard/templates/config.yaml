apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "coldshard.name" . }}
  labels: {{- include "coldshard.labels" . | nindent 4 }}
data: {{- dict "coldshard.toml" (include "coldshard.config" .) | toYaml | nindent 2 }}
